#include "tools/record/settings.h"

#include "libtrace/base/shell.h"
#include "libtrace/diagnose/provenance.h"
#include "libtrace/locate/elf_file.h"
#include "tools/cli/python_preload.h"

static bool user_has(const struct runtime_setting *setting, const char *text) {
    return strstr(getenv(setting->variable) ?: "", text) ||
           (setting->synonym && strstr(getenv(setting->synonym) ?: "", text));
}

// A flag that the user turns on or off is left out.
static void add_flags(struct settings *settings, const struct runtime_setting *setting) {
    const char *old = getenv(setting->variable) ?: "";
    AUTO_ARRAY struct buffer flags = {0};
    for (const char *at = setting->value; *at; at += strspn(at, " ")) {
        AUTO_FREE char *flag = allocated(strndup(at, strcspn(at, " ")));
        at += strlen(flag);
        if (!user_has(setting, flag + strspn(flag, "-X:+")))
            buffer_format(&flags, "%s%s", flags.count ? " " : "", flag);
    }
    if (flags.count)
        array_push(&settings->assignments,
                   allocate_format("%s=%s%s%s", setting->variable, buffer_text(&flags),
                                   *old ? " " : "", old));
}

static bool is_set(const struct runtime_setting *setting) {
    return getenv(setting->variable) || (setting->synonym && getenv(setting->synonym));
}

static bool user_asked_for_map(const struct runtime *runtime, char *const *program) {
    const struct runtime_setting *first = &runtime->settings[0];
    for (char *const *word = program; *word; word++)
        if (runtime->sign && strstr(*word, runtime->sign))
            return true;
    return first->holds_flags && runtime->sign ? user_has(first, runtime->sign) : is_set(first);
}

static bool has_string(struct cursor strings, const char *pattern) {
    while (strings.left)
        if (file_name_matches(cursor_string(&strings), pattern))
            return true;
    return false;
}

// Only a program that may run Python gets the library. The dynamic linker cannot load it into a
// 32-bit or musl program, and AddressSanitizer starts behind it only if it is told to.
static bool may_run_python(const char *command) {
    AUTO_FREE char *path = command_find(command);
    enum reason outcome;
    struct elf_file *file = path ? elf_file_open(path, &outcome, &(struct error){0}) : NULL;
    if (!file)
        return true;
    struct cursor names = elf_file_section_bytes(file, elf_file_section(file, ".dynstr"));
    bool is_harmed = file->header.e_ident[EI_CLASS] != ELFCLASS64 ||
                     has_string(names, "@(libasan.so*|libclang_rt.asan*|libc.so|libc.musl*)");
    bool may =
        !names.left || has_string(names, "@(Py_@(Main|BytesMain|Initialize*)|libpython*|exec[lv]*|"
                                         "posix_spawn?(p)|system|popen|dlopen)");
    elf_file_close(file);
    return may && !is_harmed;
}

void settings_init(struct settings *settings, char *const *program) {
    *settings = (struct settings){0};
    if (!program[0])
        return;
    for (const struct runtime *runtime = NULL; (runtime = runtime_next(runtime));) {
        if (runtime->settings[0].variable && !user_asked_for_map(runtime, program))
            array_push(&settings->caused, runtime);
        for (const struct runtime_setting *setting = runtime->settings;
             setting < runtime->settings + LENGTH(runtime->settings) && setting->variable;
             setting++) {
            if (setting->holds_flags)
                add_flags(settings, setting);
            else if (!is_set(setting))
                array_push(&settings->assignments,
                           allocate_format("%s=%s", setting->variable, setting->value));
        }
    }
    settings->preloads_python = !python_is_preloaded() && may_run_python(program[0]) &&
                                strcmp(text_base_name(program[0]), "trace-python") != 0;
}

void settings_deinit(struct settings *settings) {
    ARRAY_EACH(assignment, &settings->assignments)
        free(*assignment);
    array_deinit(&settings->assignments);
    array_deinit(&settings->caused);
}

void settings_apply(const struct settings *settings, const char *command) {
    ARRAY_EACH(assignment, &settings->assignments)
        putenv(*assignment);
    if (!settings->preloads_python)
        return;
    python_preload(command);
    AUTO_FREE char *options =
        allocate_format("verify_asan_link_order=0:%s", getenv("ASAN_OPTIONS") ?: "");
    setenv("ASAN_OPTIONS", options, 1);
}

bool settings_cause_map_of(const struct settings *settings, const struct runtime *runtime) {
    ARRAY_EACH(each, &settings->caused)
        if (*each == runtime)
            return true;
    return false;
}
