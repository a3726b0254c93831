// What the running kernel can give, and listings of kernel symbols.
#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <sys/auxv.h>

#include "libtrace/base/file.h"
#include "libtrace/base/text.h"
#include "libtrace/locate/bundle_layout.h"
#include "libtrace/locate/identity.h"
#include "libtrace/locate/search.h"

static const char running_listing[] = "/proc/kallsyms";
static const char other_boot[] =
    "may be from another boot, and the recording hides where the kernel was";
static const char own_vdso[] = "[vdso]";

static struct elf_file *open_own_vdso(void) {
    const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return NULL;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    void *copy = memcpy(allocate_zeroed(1, size), header, size);
    struct error error;
    return elf_file_from_memory(own_vdso, copy, size, &error);
}

void kernel_try_own_vdso(struct search *search) {
    struct elf_file *file = open_own_vdso();
    if (!file)
        return;
    struct error detail = {"not known to be the recorded kernel's"};
    // A 32-bit process has another image, which perf calls [vdso32] or [vdsox32].
    bool matches = *search->build_id
                       ? candidate_has_build_id(file, search->build_id, &detail)
                       : strcmp(search->path, own_vdso) == 0 &&
                             identity_is_this_kernel(search->finder->trace, search->module);
    if (matches) {
        search_accept(search, own_vdso, file, *search->build_id ? TRUST_BUILD_ID : TRUST_PATH);
        return;
    }
    search_record(search, own_vdso, REASON_OTHER_BUILD, detail.message);
    elf_file_close(file);
}

// Reads up to the first function: per-CPU symbols before it may rightly be at 0.
static enum reason check_listing(const char *path, const char **detail) {
    struct stat status;
    int descriptor = file_open_regular(path, &status);
    if (descriptor < 0) {
        bool absent = errno == ENOENT || errno == ENOTDIR;
        *detail = absent ? "" : strerror(errno);
        return absent ? REASON_ABSENT : REASON_UNREADABLE;
    }
    FILE *listing = allocated(fdopen(descriptor, "r"));
    enum reason outcome = REASON_NO_CONTENT;
    for (char line[1024]; outcome == REASON_NO_CONTENT && fgets(line, sizeof line, listing);) {
        char *rest;
        uint64_t address = strtoull(line, &rest, 16);
        size_t gap = strspn(rest, " \t");
        if (rest > line && gap && (rest[gap] == 't' || rest[gap] == 'T'))
            outcome = address ? REASON_FOUND : REASON_ADDRESSES_HIDDEN;
    }
    fclose(listing);
    *detail = outcome == REASON_FOUND        ? "symbols"
              : outcome == REASON_NO_CONTENT ? "it lists no function"
                                             : "";
    return outcome;
}

static enum reason try_listing(struct search *search, const char *path, enum trust trust,
                               unsigned how) {
    if (search->found.kallsyms)
        return REASON_NONE;
    const char *detail;
    enum reason outcome = check_listing(path, &detail);
    if (outcome != REASON_ABSENT || !(how & IF_PRESENT))
        search_record(search, path, outcome, detail);
    if (outcome == REASON_FOUND) {
        search->found.kallsyms = search_text(search, trace_add_text(search->finder->trace, path));
        search_adopt_build_id(search, "", trust);
    }
    return outcome;
}

static void try_filed_listings(struct search *search, const char *directory, const char *build_id) {
    struct spellings spellings = build_id_spellings(build_id);
    for (size_t i = 0; i < 2 * spellings.count; i++) {
        const char *id = spellings.items[i / 2].hex;
        AUTO_FREE char *path = allocate_format("%s/.build-id/%.2s/%s%ckallsyms", directory, id,
                                               id + 2, i % 2 ? '/' : '.');
        try_listing(search, path, TRUST_BUILD_ID, IF_PRESENT);
    }
}

static const uint64_t SEVERAL_BUILDS = UINT64_MAX;

static void note_kernel(struct finder *finder, module_id id) {
    const struct module_facts *facts = &trace_module(finder->trace, id)->facts;
    if (facts->kind != MODULE_KERNEL)
        return;
    uint64_t *known = map_at(&finder->kernel_by_release, facts->kernel_release);
    bool agrees = !*known || (*known != SEVERAL_BUILDS &&
                              trace_module(finder->trace, (module_id)*known)->facts.build_id ==
                                  facts->build_id);
    *known = agrees ? id : SEVERAL_BUILDS;
}

// The kernel that a module was loaded into, or NULL if the trace leaves a doubt.
static const struct module *kernel_of(const struct search *search) {
    const struct module_facts *own = &search->module->facts;
    if (own->kind == MODULE_KERNEL)
        return search->module;
    struct finder *finder = search->finder;
    while (finder->modules_sifted < finder->trace->modules.count)
        note_kernel(finder, (module_id)finder->modules_sifted++);
    uint64_t kernel = map_get(&finder->kernel_by_release, own->kernel_release);
    return kernel && kernel != SEVERAL_BUILDS ? trace_module(finder->trace, (module_id)kernel)
                                              : NULL;
}

// "/lib/modules/6.1/kvm-intel.ko.xz" and "[kvm_intel]" are both /sys/module/kvm_intel.
static struct build_id loaded_module_build_id(const char *path) {
    const char *base = text_base_name(path);
    base += *base == '[';
    AUTO_FREE char *name = allocated(strndup(base, strcspn(base, ".]")));
    for (char *dash; (dash = strchr(name, '-'));)
        *dash = '_';
    AUTO_FREE char *notes = allocate_format("/sys/module/%s/notes/.note.gnu.build-id", name);
    return build_id_from_notes(notes);
}

// Whether the running kernel is the recorded one. If not, `running` is the build ID that differs,
// or "".
static bool is_running(const struct search *search, const struct module *kernel,
                       struct build_id *running) {
    if (kernel != search->module && *search->build_id) {
        *running = loaded_module_build_id(search->path);
        return build_id_matches(search->build_id, running->hex);
    }
    *running = build_id_from_notes("/sys/kernel/notes");
    if (kernel && module_build_id(kernel) && *running->hex)
        return build_id_matches(search_text(search, module_build_id(kernel)), running->hex);
    return identity_is_this_kernel(search->finder->trace, search->module);
}

// With kernel addresses hidden from perf there is no anchor to undo another boot's KASLR offset.
static bool needs_own_boot(const struct search *search) {
    return search->module->facts.kind == MODULE_KERNEL && !search->module->facts.anchor;
}

static void try_running_kernel(struct search *search, const struct module *kernel) {
    struct build_id running;
    if (search->found.kallsyms)
        return;
    if (!is_running(search, kernel, &running)) {
        search_record(search, running_listing, REASON_OTHER_BUILD, running.hex);
        return;
    }
    const char *unused;
    if (needs_own_boot(search) && !identity_is_this_boot(search->finder->trace, search->module) &&
        check_listing(running_listing, &unused) == REASON_FOUND) {
        search_record(search, running_listing, REASON_OTHER_FILE, other_boot);
        return;
    }
    enum trust trust = search->module->facts.build_id && *running.hex ? TRUST_BUILD_ID : TRUST_PATH;
    if (kernel == search->module && !*search->build_id)
        search_adopt_build_id(search, running.hex, trust);
    try_listing(search, running_listing, trust, 0);
}

static void try_given_listing(struct search *search, const char *path) {
    enum reason outcome = try_listing(search, path, TRUST_USER, 0);
    if (outcome == REASON_ADDRESSES_HIDDEN && search->module->facts.kind == MODULE_KERNEL)
        listener_notice(&search->finder->options->listener,
                        "%s: its addresses are all 0; copy %s as root", path, running_listing);
    if (outcome == REASON_NO_CONTENT && search->module->facts.kind == MODULE_KERNEL)
        listener_notice(&search->finder->options->listener,
                        "%s: lists no function; pass a copy of %s", path, running_listing);
}

static void try_directory(struct search *search, const char *directory,
                          const struct module *kernel) {
    try_filed_listings(search, directory, search->build_id);
    if (kernel && kernel != search->module)
        try_filed_listings(search, directory, search_text(search, module_build_id(kernel)));
}

// A bundle's listing may be from any host and boot that had this kernel.
static void try_symbol_path(struct search *search, const struct symbol_path *path,
                            const struct module *kernel) {
    if (path->is_bundle && needs_own_boot(search))
        return;
    if (path->is_bundle && !*search->build_id) {
        AUTO_FREE char *stem = bundle_stem_of_module(search->finder->trace, search->module);
        AUTO_FREE char *listing = allocate_format("%s/%s.kallsyms", path->directory, stem);
        try_listing(search, listing, TRUST_PATH, IF_PRESENT);
    }
    try_directory(search, path->directory, kernel);
}

// perf record --kcore makes a directory, of which the user may have named the file "data".
static void try_recorded_listing(struct search *search) {
    struct trace *trace = search->finder->trace;
    const char *input =
        trace_text(trace, trace_recording(trace, search->module->facts.recording)->input_path);
    if (!*input)
        return;
    const char *name = text_base_name(input);
    AUTO_FREE char *inside = allocate_format("%s/kcore_dir/kallsyms", input);
    AUTO_FREE char *beside = allocate_format("%.*skcore_dir/kallsyms", (int)(name - input), input);
    try_listing(search, inside, TRUST_PATH, IF_PRESENT);
    if (strcmp(name, "data") == 0)
        try_listing(search, beside, TRUST_PATH, IF_PRESENT);
}

void kernel_search_listing(struct search *search) {
    struct finder *finder = search->finder;
    if (finder->options->kallsyms) {
        try_given_listing(search, finder->options->kallsyms);
        return;
    }
    try_recorded_listing(search);
    const struct module *kernel = kernel_of(search);
    bool uses_defaults = !finder->options->no_default_paths;
    // Without a recorded build ID the running kernel is tried first, because it may supply the ID
    // that saved listings are filed under.
    bool running_first = !kernel || !kernel->facts.build_id;
    if (uses_defaults && running_first)
        try_running_kernel(search, kernel);
    ARRAY_EACH(path, &finder->symbol_paths)
        try_symbol_path(search, path, kernel);
    if (uses_defaults && !running_first)
        try_running_kernel(search, kernel);
    if (uses_defaults && finder->perf_cache && !needs_own_boot(search))
        try_directory(search, finder->perf_cache, kernel);
}
