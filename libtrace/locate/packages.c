#include "libtrace/locate/packages.h"

#include <dirent.h>

#include "libtrace/base/file.h"
#include "libtrace/base/text.h"

// These go into commands to paste, so only what a package or a release can be called is taken.
static const char name_letters[] = "abcdefghijklmnopqrstuvwxyz0123456789+-.";

// The caller frees it.
static char *release_value(const char *root, const char *key) {
    AUTO_FREE char *path = allocate_format("%s/etc/os-release", root);
    AUTO_FREE char *start = allocate_format("\n%s=", key);
    AUTO_ARRAY struct buffer text = {0};
    buffer_add_text(&text, "\n");
    file_read(path, &text);
    const char *line = strstr(buffer_text(&text), start), *value = line ? line + strlen(start) : "";
    value += *value == '"';
    return allocated(strndup(value, strcspn(value, "\"\n")));
}

const struct distribution *packages_distribution(const char *root) {
    AUTO_FREE char *id = release_value(root, "ID"), *like = release_value(root, "ID_LIKE");
    return distribution_named(id) ?: distribution_named(like);
}

// dpkg may list /usr/lib/x as /lib/x.
static const char *without_usr(const char *path) {
    return text_starts_with(path, "/usr/") ? path + strlen("/usr") : path;
}

struct wanted_files {
    struct interner paths;
    ARRAY(string_id) packages; // by path
    size_t left;
};

static uint32_t number_of(struct wanted_files *wanted, const char *path) {
    return interner_add(&wanted->paths, without_usr(path), strlen(without_usr(path)));
}

static void read_list(struct trace *trace, struct wanted_files *wanted, struct buffer *list,
                      const char *file_name) {
    char *rest = (char *)buffer_text(list);
    for (const char *line; (line = strsep(&rest, "\n"));) {
        line = without_usr(line);
        uint32_t number = interner_find(&wanted->paths, line, strlen(line));
        if (!number || *array_at(&wanted->packages, number))
            continue;
        size_t length = strspn(file_name, name_letters);
        wanted->packages.items[number] = trace_add_bytes(
            trace, file_name, file_name[length] ? length : length - strlen(".list"));
        wanted->left--;
    }
}

static void read_lists(struct trace *trace, struct wanted_files *wanted, const char *root) {
    AUTO_FREE char *directory = allocate_format("%s/var/lib/dpkg/info", root);
    AUTO_ARRAY struct buffer list = {0};
    DIR *listing = opendir(directory);
    for (const struct dirent *entry; listing && wanted->left && (entry = readdir(listing));) {
        if (!text_ends_with(entry->d_name, ".list"))
            continue;
        AUTO_FREE char *path = allocate_format("%s/%s", directory, entry->d_name);
        list.count = 0;
        if (file_read(path, &list))
            read_list(trace, wanted, &list, entry->d_name);
    }
    if (listing)
        closedir(listing);
}

static bool is_wanted(const struct trace *trace, const struct module *module, const char *root) {
    const char *path = trace_text(trace, module->facts.path);
    const char *code = trace_text(trace, module->part_file[PART_CODE]);
    return module->facts.kind == MODULE_FILE && !module->part_file[PART_LINES] &&
           !module->release && !trace_recording(trace, module->facts.recording)->searched &&
           path_is_of_system(path) && text_starts_with(code, root) &&
           strcmp(code + strlen(root), path) == 0;
}

// Reading dpkg's lists may take longer than all the rest of a short run.
static bool *find_hot_modules(const struct trace *trace, const uint64_t *stack_samples,
                              size_t stack_limit) {
    AUTO_FREE uint64_t *leaves = allocate_zeroed(trace->modules.count, sizeof *leaves);
    uint64_t all = 0;
    for (stack_id id = 1; id < stack_limit; id++) {
        struct stack stack = trace_stack(trace, id);
        all += stack_samples[id];
        leaves[stack.depth ? trace_location(trace, stack.locations[0])->facts.module : 0] +=
            stack_samples[id];
    }
    bool *is_hot = allocate_zeroed(trace->modules.count, sizeof *is_hot);
    for (module_id id = 1; id < trace->modules.count; id++)
        is_hot[id] = leaves[id] && leaves[id] >= all / 200;
    return is_hot;
}

void packages_find(struct trace *trace, const char *root, const uint64_t *stack_samples,
                   size_t stack_limit) {
    AUTO_FREE bool *is_hot = find_hot_modules(trace, stack_samples, stack_limit);
    struct wanted_files wanted = {0};
    AUTO_ARRAY ARRAY(struct module *) modules = {0};
    for (module_id id = 1; id < trace->modules.count; id++) {
        struct module *module = trace_module(trace, id);
        if (!is_wanted(trace, module, root))
            continue;
        array_push(&modules, module);
        size_t number = is_hot[id] ? number_of(&wanted, trace_text(trace, module->facts.path)) : 0;
        wanted.left = number > wanted.left ? number : wanted.left;
    }
    if (modules.count) {
        read_lists(trace, &wanted, root);
        AUTO_FREE char *id = release_value(root, "ID"),
                       *name = release_value(root, "VERSION_CODENAME");
        AUTO_FREE char *release = allocate_format("%s %s", id, name);
        ARRAY_EACH(module, &modules) {
            (*module)->release = *id ? trace_add_text(trace, release) : 0;
            (*module)->package = *array_at(
                &wanted.packages, number_of(&wanted, trace_text(trace, (*module)->facts.path)));
        }
    }
    interner_deinit(&wanted.paths);
    array_deinit(&wanted.packages);
}
