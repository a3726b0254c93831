#include "libtrace/binary/finder.h"

#include <sys/auxv.h>

struct finder {
    struct trace *trace;
    ARRAY(struct binary *) binaries;
    ARRAY(struct elf_file *) files;
};

struct finder *finder_create(struct trace *trace, const struct search_options *options,
                             struct error *error) {
    (void)options, (void)error;
    struct finder *finder = NEW(struct finder);
    finder->trace = trace;
    return finder;
}

void finder_destroy(struct finder *finder) {
    if (!finder)
        return;
    ARRAY_EACH(binary, &finder->binaries)
        free(*binary);
    ARRAY_EACH(file, &finder->files)
        elf_file_close(*file);
    array_deinit(&finder->binaries);
    array_deinit(&finder->files);
    free(finder);
}

static struct elf_file *open_own_vdso(struct error *error) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return NULL;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    return elf_file_from_memory("[vdso]", memcpy(allocate_zeroed(1, size), header, size), size,
                                error);
}

static void take(struct finder *finder, struct binary *binary, struct elf_file *file,
                 const char *build_id) {
    if (!file)
        return;
    array_push(&finder->files, file);
    if (*build_id && strcmp(build_id, file->build_id) != 0) {
        binary->missing = REASON_FILE_CHANGED;
        return;
    }
    if (!binary->code && elf_file_section(file, ".text"))
        binary->code = file;
    if (!binary->symbols && elf_file_section(file, ".symtab"))
        binary->symbols = file;
    if (!binary->debug && elf_file_section(file, ".debug_info"))
        binary->debug = file;
}

const struct binary *finder_find(struct finder *finder, module_id module) {
    struct binary **known = array_at(&finder->binaries, module);
    if (*known)
        return *known;
    struct binary *binary = *known = NEW(struct binary);
    const struct module *subject = trace_module(finder->trace, module);
    if (module_is_kernel(subject)) {
        binary->kallsyms = "/proc/kallsyms";
        return binary;
    }
    struct error error;
    enum reason outcome;
    const char *path = trace_text(finder->trace, subject->facts.path);
    const char *id = trace_text(finder->trace, subject->facts.build_id);
    binary->missing = REASON_FILE_MISSING;
    take(finder, binary,
         subject->facts.kind == MODULE_VDSO ? open_own_vdso(&error)
                                            : elf_file_open(path, &outcome, &error),
         id);
    if (binary->code)
        id = binary->code->build_id;
    if (*id && !binary->debug) {
        AUTO_FREE char *debug = allocate_format("/usr/lib/debug/.build-id/%.2s/%s.debug", id, id + 2);
        take(finder, binary, elf_file_open(debug, &outcome, &error), id);
    }
    if (binary->code || binary->symbols || binary->debug)
        binary->missing = REASON_NONE;
    return binary;
}

bool finder_fetch(struct finder *finder, const module_id *modules, size_t count, unsigned needs) {
    (void)finder, (void)modules, (void)count, (void)needs;
    return false;
}
