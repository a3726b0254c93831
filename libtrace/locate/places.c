// The places on disk where a module's ELF files may be, in the order they are tried.
#include <libgen.h>

#include "libtrace/base/text.h"
#include "libtrace/locate/bundle_layout.h"
#include "libtrace/locate/live_process.h"
#include "libtrace/locate/root.h"
#include "libtrace/locate/search.h"

static const char debug_directory[] = "/usr/lib/debug";

static bool uses_defaults(const struct search *search) {
    return !search->finder->options->no_default_paths;
}

static bool is_kind(const struct search *search, enum module_kind kind) {
    return !search->wants_alternate && search->module->facts.kind == kind;
}

// Whether the module stands for a file with a path of its own.
static bool has_path(const struct search *search) {
    return !search->wants_alternate && search->path[0] == '/';
}

static bool is_directory(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

// In a .build-id tree ab/cdef is the code. In perf's cache it is a directory.
static void try_build_id_tree(struct search *search, const char *root, const char *top,
                              const char *id, unsigned how) {
    static const char *const cached[] = {"elf", "vdso", "debug"};
    AUTO_FREE char *stem = allocate_format("%s/%.2s/%s", top, id, id + 2);
    if (!root && is_directory(stem)) {
        for (size_t i = 0; i < LENGTH(cached); i++)
            search_try(search, NULL, IF_PRESENT, "%s/%s", stem, cached[i]);
        return;
    }
    if (!search->found.code || search->wants_alternate)
        search_try(search, root, IF_PRESENT, "%s", stem);
    search_try(search, root, how, "%s.debug", stem);
}

static void try_by_build_id(struct search *search, const char *root, const char *directory,
                            unsigned how) {
    AUTO_FREE char *top = allocate_format("%s/.build-id", directory);
    struct spellings spellings = build_id_spellings(search->build_id);
    for (size_t i = 0; i < spellings.count; i++)
        try_build_id_tree(search, root, top, spellings.items[i].hex, how);
}

static void try_debuginfod_cache(struct search *search, const char *directory) {
    struct spellings spellings = build_id_spellings(search->build_id);
    for (size_t i = 0; i < 2 * spellings.count; i++) {
        AUTO_FREE char *path = allocate_format("%s/%s/%s", directory, spellings.items[i / 2].hex,
                                               i % 2 ? "debuginfo" : "executable");
        struct stat status;
        if (stat(path, &status) == 0 && status.st_size) // an empty file remembers a miss
            search_try(search, NULL, 0, "%s", path);
    }
}

static void try_kernel_images(struct search *search, const char *root, unsigned how) {
    static const char *const images[][2] = {
        {"/usr/lib/debug/boot/vmlinux-", ""},
        {"/usr/lib/debug/lib/modules/", "/vmlinux"},
        {"/boot/vmlinux-", ""},
        {"/lib/modules/", "/build/vmlinux"},
    };
    const char *release = search_text(search, search->module->facts.kernel_release);
    if (!*release || strchr(release, '/') || !(*search->build_id || (how & BY_PATH)))
        return;
    for (size_t i = 0; i < LENGTH(images); i++)
        search_try(search, root, how, "%s%s%s", images[i][0], release, images[i][1]);
}

// A kernel module may have been compressed or unpacked since.
static void try_recorded_path(struct search *search, const char *root, unsigned how) {
    static const char *const endings[] = {"", ".xz", ".zst", ".gz"};
    if (is_kind(search, MODULE_KERNEL))
        try_kernel_images(search, root, how);
    if (!has_path(search))
        return;
    enum reason outcome = search_try(search, root, how, "%s", search->path);
    if (outcome != REASON_ABSENT || !is_kind(search, MODULE_KERNEL_MODULE))
        return;
    int length = (int)candidate_unpacked_length(search->path);
    for (size_t i = 0; i < LENGTH(endings); i++)
        search_try(search, root, how | IF_PRESENT, "%.*s%s", length, search->path, endings[i]);
}

// The file name in the code's .gnu_debuglink, or NULL.
static const char *read_debug_link(struct search *search) {
    const struct elf_file *code = search->found.code;
    if (!code || search->wants_alternate || search_is_done(search))
        return NULL;
    struct cursor link = elf_file_section_bytes(code, elf_file_section(code, ".gnu_debuglink"));
    const char *name = cursor_string(&link);
    cursor_take(&link, ~strlen(name) & 3);
    search->link_crc = cursor_u32(&link);
    return link.overrun || !*name || strchr(name, '/') ? NULL : name;
}

static char *directory_of(const char *path) {
    AUTO_FREE char *copy = allocated(strdup(path));
    const char *directory = dirname(copy);
    return allocated(strdup(strcmp(directory, "/") == 0 ? "" : directory));
}

static void try_beside_code(struct search *search) {
    const char *name = read_debug_link(search);
    if (!name || !search->code_origin.path)
        return;
    const char *root = search->code_origin.root;
    AUTO_FREE char *directory = directory_of(search->code_origin.path);
    if (strcmp(name, text_base_name(search->code_origin.path)) != 0)
        search_try(search, root, BY_LINK_CRC, "%s/%s", directory, name);
    search_try(search, root, BY_LINK_CRC, "%s/.debug/%s", directory, name);
}

static void try_debug_directory(struct search *search, const char *root, unsigned how) {
    try_by_build_id(search, root, debug_directory, how);
    if (!has_path(search))
        return;
    const char *name = read_debug_link(search);
    AUTO_FREE char *directory = directory_of(search->path);
    if (name)
        search_try(search, root, how | BY_LINK_CRC, "%s%s/%s", debug_directory, directory, name);
    if (!*search->build_id)
        return;
    int length = (int)candidate_unpacked_length(search->path);
    search_try(search, root, IF_PRESENT, "%s%.*s.debug", debug_directory, length, search->path);
    search_try(search, root, IF_PRESENT, "%s%.*s", debug_directory, length, search->path);
}

static const struct directory_index *indexed(struct finder *finder, struct symbol_path *path) {
    if (!path->is_indexed) {
        path->is_indexed = true;
        AUTO_FREE char *line = allocate_format("indexing %s", path->directory);
        listener_progress(&finder->options->listener, line);
        directory_index_build(&path->index, path->directory);
        listener_progress(&finder->options->listener, "");
        if (path->index.is_partial)
            listener_notice(&finder->options->listener,
                            "%s: searched only its first %d files; name a smaller directory",
                            path->directory, MAX_INDEXED_FILES);
    }
    return &path->index;
}

static void try_each(struct search *search, struct path_list paths, unsigned how) {
    ARRAY_EACH(path, &paths)
        search_try(search, NULL, how, "%s", *path);
}

static void try_indexed(struct search *search, struct symbol_path *path) {
    if (search_is_done(search) || !(*search->build_id || read_debug_link(search)))
        return;
    const struct directory_index *index = indexed(search->finder, path);
    size_t attempts = search->attempt_count;
    if (*search->build_id)
        try_each(search, directory_index_with_build_id(index, search->build_id), 0);
    if (is_kind(search, MODULE_KERNEL_MODULE) && !search->found.code) {
        const char *base = text_base_name(search->path);
        AUTO_FREE char *name = allocated(strndup(base, candidate_unpacked_length(base)));
        try_each(search, directory_index_with_name(index, name), 0);
    }
    const char *link = read_debug_link(search);
    if (link)
        try_each(search, directory_index_with_name(index, link), BY_LINK_CRC);
    if (search->attempt_count == attempts)
        search_record(search, path->directory, REASON_ABSENT, "no file under it has the build ID");
}

static void try_twins(struct search *search, struct symbol_path *path) {
    const struct elf_file *code = search->found.code;
    if (code && !*search->build_id && is_kind(search, MODULE_FILE) && !search_is_done(search))
        try_each(search,
                 directory_index_with_code_size(indexed(search->finder, path),
                                                candidate_code_size(code)),
                 AS_TWIN);
}

static bool is_given_by_name(const struct search *search, const struct symbol_path *path) {
    const char *given = text_base_name(path->directory), *own = text_base_name(search->path);
    size_t length = candidate_unpacked_length(own);
    return path->is_file && has_path(search) && candidate_unpacked_length(given) == length &&
           memcmp(given, own, length) == 0;
}

// Where no build ID can tell, a file that is given under the module's name is taken on trust.
static void try_given_file(struct search *search, const struct symbol_path *path) {
    const struct elf_file *code = search->found.code;
    if (*search->build_id || !is_given_by_name(search, path))
        return;
    struct binary before = search->found;
    if (search_try(search, NULL, BY_USER, "%s", path->directory) != REASON_FOUND)
        return;
    const struct elf_file *given = search->found.symbols != before.symbols ? search->found.symbols
                                   : search->found.debug != before.debug   ? search->found.debug
                                                                           : NULL;
    if (!code || !given || candidate_is_twin(given, code))
        return;
    search->module->trust = TRUST_USER;
    if (candidate_content(given) & HAS_CODE)
        listener_notice(&search->finder->options->listener,
                        "%s: used as told, though its code differs from that of %s",
                        path->directory, code->path);
}

// Beyond a .build-id tree, a bundle has debug files that lack a build ID, and symbol tables that
// came from a third file.
static void try_bundle_stem(struct search *search, const char *directory,
                            const struct bundle_key *key) {
    AUTO_FREE char *stem = bundle_stem(key);
    if (!search->found.code)
        search_try(search, NULL, IF_PRESENT | (key->is_hash ? BY_PATH : 0), "%s/%s", directory,
                   stem);
    unsigned how = IF_PRESENT | (read_debug_link(search) ? BY_LINK_CRC | AS_TWIN
                                 : key->is_hash          ? BY_PATH
                                                         : 0);
    search_try(search, NULL, how, "%s/%s.debug", directory, stem);
    search_try(search, NULL, how, "%s/%s.symbols", directory, stem);
}

static void try_bundle(struct search *search, const char *directory) {
    struct spellings spellings = build_id_spellings(search->build_id);
    for (size_t i = 0; i < spellings.count; i++)
        try_bundle_stem(search, directory, &(struct bundle_key){.digits = spellings.items[i]});
}

// For a module without a build ID, a bundle records which file matched it when the bundle was made.
static bool follow_bundle_link(struct search *search) {
    ARRAY_EACH(path, &search->finder->symbol_paths) {
        if (!path->is_bundle)
            continue;
        AUTO_FREE char *stem = bundle_stem_of_module(search->finder->trace, search->module);
        AUTO_FREE char *place = allocate_format("%s/%s", path->directory, stem);
        struct bundle_link link = bundle_link_read(place);
        if (!link.trust && access(place, F_OK) == 0)
            search_record(search, place, REASON_OTHER_FILE, "it names no single file");
        if (!link.trust)
            continue;
        search->module->member_offset = link.member_offset;
        search_adopt_build_id(search, link.key.is_hash ? "" : link.key.digits.hex, link.trust);
        if (link.key.is_hash)
            try_bundle_stem(search, path->directory, &link.key);
        return !link.key.is_hash || search->content;
    }
    return false;
}

static void try_symbol_path(struct search *search, struct symbol_path *path) {
    if (path->is_bundle)
        try_bundle(search, path->directory);
    if (!path->is_bundle || !search->content)
        try_by_build_id(search, NULL, path->directory, IF_PRESENT);
    try_debuginfod_cache(search, path->directory);
    if (*search->build_id) {
        try_recorded_path(search, path->directory, IF_PRESENT);
        if (has_path(search))
            search_try(search, NULL, IF_PRESENT, "%s/%s", path->directory,
                       text_base_name(search->path));
    }
    try_indexed(search, path);
    if (!is_given_by_name(search, path))
        try_twins(search, path);
}

// Without a recorded build ID, the code must first be found by its inode or path. Its own build ID
// then finds the other files. A later run on the stream repeats this, so it makes the same
// attempts.
static void identify(struct search *search) {
    struct finder *finder = search->finder;
    if (uses_defaults(search) && !finder->sysroot)
        try_recorded_path(search, NULL, BY_INODE | AT_OWN_PATH);
    ARRAY_EACH(path, &finder->symbol_paths) {
        if (!search->found.code)
            try_recorded_path(search, path->directory, BY_PATH);
        if (!search->found.code && has_path(search))
            search_try(search, NULL, BY_INODE | IF_PRESENT, "%s/%s", path->directory,
                       text_base_name(search->path));
    }
    if (!finder->sysroot || search->found.code)
        return;
    try_recorded_path(search, finder->sysroot,
                      AT_OWN_PATH | (search->was_deleted ? BY_INODE : BY_PATH));
    if (uses_defaults(search) && !search->found.code)
        try_recorded_path(search, NULL, BY_INODE);
}

static void try_root(struct search *search, const char *root) {
    if (*search->build_id)
        try_recorded_path(search, root, AT_OWN_PATH);
    try_beside_code(search);
    try_debug_directory(search, root, 0);
}

static void try_perf_cache(struct search *search) {
    const char *cache = search->finder->perf_cache;
    if (!cache || !*search->build_id || search_is_done(search))
        return;
    size_t attempts = search->attempt_count;
    try_by_build_id(search, NULL, cache, IF_PRESENT);
    if (search->attempt_count == attempts)
        search_record(search, cache, REASON_ABSENT, "no file under it has the build ID");
}

static void try_everywhere(struct search *search) {
    struct finder *finder = search->finder;
    ARRAY_EACH(path, &finder->symbol_paths)
        try_symbol_path(search, path);
    if (finder->sysroot)
        try_root(search, finder->sysroot);
    if (uses_defaults(search)) {
        try_root(search, NULL);
        try_perf_cache(search);
    }
}

// Only root may follow map_files. Others can reach a deleted program, though no library, by exe.
static void try_live_process(struct search *search) {
    struct trace *trace = search->finder->trace;
    if (search->found.code || !is_kind(search, MODULE_FILE) || !uses_defaults(search))
        return;
    AUTO_FREE char *mapped = live_process_mapping(trace, search->module);
    if (!mapped)
        return;
    int32_t pid = search->module->first_mapping.pid;
    AUTO_FREE char *inside = live_process_root(trace, search->module, pid);
    search->live_root = inside ? search_text(search, trace_add_text(trace, inside)) : NULL;
    unsigned how = IF_PRESENT | (*search->build_id ? 0 : BY_INODE | AS_MAPPED);
    if (inside && !search->was_deleted)
        try_recorded_path(search, search->live_root, how);
    if (!search->found.code)
        search_try(search, NULL, how, "%s", mapped);
    if (!search->found.code)
        search_try(search, NULL, how, "/proc/%d/exe", pid);
}

static void try_given_vmlinux(struct search *search) {
    const char *path = search->finder->options->vmlinux;
    if (path && search_try(search, NULL, BY_USER, "%s", path) == REASON_OTHER_BUILD)
        listener_notice(
            &search->finder->options->listener,
            "%s: not the recorded kernel, so it is not used; pass the one with build ID %s", path,
            search->build_id);
}

// A log names a kernel's module with underscores, whatever its file has.
static void try_files_named(struct search *search, unsigned how) {
    AUTO_FREE char *dashed = allocated(strdup(text_base_name(search->path)));
    for (char *at = dashed; is_kind(search, MODULE_KERNEL_MODULE) && (at = strchr(at, '_'));)
        *at = '-';
    const char *names[] = {text_base_name(search->path), dashed};
    ARRAY_EACH(path, &search->finder->symbol_paths)
        for (size_t i = 0; i < LENGTH(names) && !search->content; i++) {
            struct path_list found =
                directory_index_with_name(indexed(search->finder, path), names[i]);
            if (found.count == 1)
                try_each(search, found, how);
        }
}

// Without a build ID there is only the name to go by. A log may be from another machine, so the
// places that the user gave come first.
static void try_given_path(struct search *search) {
    const char *root = search->finder->sysroot;
    unsigned how = *search->build_id ? 0 : BY_PATH;
    bool is_from_log = search->module->giver == GIVEN_BY_LOG;
    if (is_from_log && how && has_path(search))
        try_files_named(search, how);
    if (!search->content && is_from_log && root)
        try_recorded_path(search, root, how | AT_OWN_PATH);
    else if (!search->content && (!is_from_log || uses_defaults(search)))
        try_recorded_path(search, NULL, how | AT_OWN_PATH);
}

void places_search(struct search *search) {
    bool is_identified = module_trusted_build_id(search->module) || follow_bundle_link(search);
    if (is_kind(search, MODULE_KERNEL))
        try_given_vmlinux(search);
    if (search->module->giver)
        try_given_path(search);
    else if (module_is_kernel(search->module))
        kernel_search_listing(search);
    if (is_kind(search, MODULE_VDSO) && uses_defaults(search))
        kernel_try_own_vdso(search);
    if (!is_identified && !search->module->giver) {
        identify(search);
        try_live_process(search);
    }
    ARRAY_EACH(path, &search->finder->symbol_paths)
        try_given_file(search, path);
    const struct elf_file *code = search->found.code;
    try_everywhere(search);
    if (is_identified)
        try_live_process(search);
    if (search->live_root) {
        try_beside_code(search);
        try_debug_directory(search, search->live_root, 0);
    }
    // A debug file without a build ID is known only from the code's .gnu_debuglink. If the code was
    // found just now, the symbol paths are searched again for that name.
    if (search->found.code != code && read_debug_link(search))
        ARRAY_EACH(path, &search->finder->symbol_paths)
            try_indexed(search, path);
}

// A relative link starts at the real place of the debug file, not at a .build-id link to it.
static void try_relative_link(struct search *search, const char *link) {
    const struct origin *origin = &search->debug_origin;
    if (!origin->path)
        return;
    AUTO_FREE char *real =
        origin->root ? root_resolve(origin->root, origin->path) : realpath(origin->path, NULL);
    if (!real)
        return;
    AUTO_FREE char *directory = directory_of(real + (origin->root ? strlen(origin->root) : 0));
    search_try(search, origin->root, 0, "%s/%s", directory, link);
}

void places_search_alternate(struct search *search) {
    const char *link = search_turn_to_alternate(search);
    if (!link)
        return;
    if (link[0] == '/' && search->finder->sysroot)
        search_try(search, search->finder->sysroot, 0, "%s", link);
    if (link[0] == '/' && uses_defaults(search))
        search_try(search, NULL, 0, "%s", link);
    if (link[0] == '/' && search->live_root)
        search_try(search, search->live_root, 0, "%s", link);
    if (link[0] != '/')
        try_relative_link(search, link);
    try_everywhere(search);
}
