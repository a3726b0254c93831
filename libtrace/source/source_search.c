#include "libtrace/source/source_search.h"

#include <errno.h>

#include "libtrace/base/nanoseconds.h"
#include "libtrace/locate/bundle_layout.h"
#include "libtrace/locate/root.h"
#include "libtrace/source/source_digests.h"
#include "libtrace/source/source_privacy.h"

enum { MOST_TAILS = 64 };

struct module_digests {
    struct source_digests digests;
    bool loaded;
};

// The search for one file.
struct source_lookup {
    struct source_search *search;
    module_id module;
    struct source_file *file;
    const char *plain_path;
};

enum manner { LISTED = 1, DOWNLOADED = 2, BUNDLED = 4 };

bool source_options_check(const struct source_options *options, struct error *error) {
    ARRAY_EACH(map, &options->maps)
        if (!strchr(*map, '='))
            return error_set(error, "--source-map takes OLD=NEW, not '%s'", *map);
    struct stat status;
    ARRAY_EACH(directory, &options->directories)
        if (stat(*directory, &status) != 0 || !S_ISDIR(status.st_mode))
            return error_set(error, "--source-path %s is not a directory", *directory);
    return true;
}

const char *source_doubt_text(enum source_doubt doubt) {
    return doubt == SOURCE_CHANGED
               ? "is not the file that was compiled (its MD5 differs), so lines may be wrong"
           : doubt == SOURCE_NEWER ? "is newer than the code that ran, so lines may be wrong"
                                   : "";
}

// The path from "/", without "." and "..". A build directory that it went through may be gone.
static char *plain_path_of(const char *path) {
    AUTO_ARRAY struct buffer plain = {0};
    AUTO_FREE char *copy = allocated(strdup(path));
    char *rest = copy;
    for (const char *name; (name = strsep(&rest, "/"));) {
        if (strcmp(name, "..") == 0)
            plain.count =
                plain.count ? (size_t)(strrchr(buffer_text(&plain), '/') - plain.items) : 0;
        else if (*name && strcmp(name, ".") != 0)
            buffer_format(&plain, "/%s", name);
    }
    return allocated(strdup(buffer_text(&plain)));
}

static struct spellings spellings_of(const struct trace *trace, module_id module) {
    return build_id_spellings(trace_text(trace, module_build_id(trace_module(trace, module))));
}

static char *bundle_path_for(const struct trace *trace, module_id module, struct build_id id,
                             const char *plain_path) {
    AUTO_FREE char *stem = *id.hex ? bundle_stem(&(struct bundle_key){.digits = id})
                                   : bundle_stem_of_module(trace, trace_module(trace, module));
    return allocate_format("%s.sources%s", stem, plain_path);
}

char *source_bundle_path(const struct trace *trace, module_id module, const char *path) {
    AUTO_FREE char *plain = plain_path_of(path);
    return bundle_path_for(trace, module, spellings_of(trace, module).items[0], plain);
}

static bool is_later(struct timespec a, struct timespec b) {
    return (COMPARE(a.tv_sec, b.tv_sec) ?: COMPARE(a.tv_nsec, b.tv_nsec)) > 0;
}

// Archives and servers keep whole seconds, so a second's difference proves nothing there.
static bool is_newer_than_file(struct timespec modified, const struct elf_file *file) {
    if (!file || file->status.st_mtim.tv_sec <= 1) // reproducible builds set 0 or 1
        return false;
    struct timespec made = file->status.st_mtim;
    made.tv_sec += !made.tv_nsec;
    return is_later(modified, made);
}

static bool is_newer_than_run(struct timespec modified, const struct source_lookup *lookup) {
    const struct module *module = trace_module(lookup->search->trace, lookup->module);
    uint64_t offset =
        trace_recording(lookup->search->trace, module->facts.recording)->wall_clock_offset;
    // A script is read at some time after its process starts.
    uint64_t read = module->process ? module->process->start_time ?: module->process->end_time
                                    : module->mapping_time;
    return offset && read && modified.tv_sec > (time_t)((offset + read) / SECOND) + 1;
}

static enum source_doubt judge(const struct source_lookup *lookup, const struct source_text *text,
                               unsigned manner, bool *has_checksum) {
    bool is_newer = is_newer_than_run(text->modified, lookup);
    if (module_has_files(lookup->search->trace, lookup->module)) {
        const struct binary *binary = finder_find(lookup->search->finder, lookup->module);
        struct module_digests *known = array_at(&lookup->search->digests, lookup->module);
        if (!known->loaded)
            source_digests_load(&known->digests, binary);
        known->loaded = true;
        enum digest_verdict verdict = source_digests_check(&known->digests, lookup->file->path,
                                                           text->bytes.items, text->bytes.count);
        *has_checksum = verdict == DIGEST_EQUAL;
        if (verdict != DIGEST_UNKNOWN)
            return verdict == DIGEST_EQUAL ? SOURCE_TRUSTED : SOURCE_CHANGED;
        is_newer |= is_newer_than_file(text->modified, binary->code ?: binary->debug);
    }
    return is_newer && !(manner & DOWNLOADED) ? SOURCE_NEWER : SOURCE_TRUSTED;
}

static bool is_over(const struct source_lookup *lookup) {
    return lookup->file->found && !lookup->file->doubt;
}

static void note_place(const struct source_lookup *lookup, const char *place, int error,
                       unsigned manner) {
    const char *cause = error == ENODEV ? "not a regular file" : strerror(error);
    if (error != ENOENT && error != ENOTDIR)
        array_push(&lookup->file->places, allocate_format("%s (%s)", place, cause));
    else if (manner & LISTED)
        array_push(&lookup->file->places, allocated(strdup(place)));
}

static void try_file(const struct source_lookup *lookup, const char *path, unsigned manner) {
    struct source_file *file = lookup->file;
    if (is_over(lookup))
        return;
    struct source_text text = {0};
    if (!source_text_read(&text, path)) {
        note_place(lookup, path, errno, manner);
        source_text_deinit(&text);
        return;
    }
    bool has_checksum = false;
    enum source_doubt doubt = judge(lookup, &text, manner, &has_checksum);
    bool is_refused = !has_checksum && !(manner & (DOWNLOADED | BUNDLED)) &&
                      source_may_be_secret(path, &lookup->search->options->directories);
    if (is_refused)
        array_push(
            &file->places,
            allocate_format("%s (private, and not named as source code; --source-path allows it)",
                            path));
    if (is_refused || (file->found && doubt)) {
        source_text_deinit(&text);
        return;
    }
    source_text_deinit(&file->text);
    free(file->found);
    file->text = text;
    file->found = allocated(strdup(path));
    file->doubt = doubt;
}

static void try_under(const struct source_lookup *lookup, const char *directory, const char *path,
                      unsigned manner) {
    bool needs_slash = *directory && !text_ends_with(directory, "/");
    AUTO_FREE char *joined =
        allocate_format("%s%s%s", directory, needs_slash ? "/" : "", path + strspn(path, "/"));
    try_file(lookup, joined, manner);
}

// What follows the first `length` bytes of `prefix` in the path, if they are whole names; or NULL.
static const char *after_prefix(const char *path, const char *prefix, size_t length) {
    while (length && prefix[length - 1] == '/')
        length--;
    if (strncmp(path, prefix, length) != 0)
        return NULL;
    return !path[length] || path[length] == '/' || !*prefix || *prefix == '=' ? path + length
                                                                              : NULL;
}

static void try_map(const struct source_lookup *lookup, const char *map) {
    const char *replacement = strchr(map, '=') + 1, *path = lookup->file->path;
    size_t length = (size_t)(replacement - 1 - map);
    const char *rest = after_prefix(lookup->plain_path + (*path != '/'), map, length);
    rest = rest ?: after_prefix(path, map, length);
    if (!rest)
        return;
    // Without its "..", the rest cannot lead out of the replacement.
    AUTO_FREE char *inside = plain_path_of(rest);
    if (*inside)
        try_under(lookup, replacement, inside, LISTED);
    else
        try_file(lookup, replacement, LISTED);
}

// The longest tail of the path comes first.
static void try_directory(const struct source_lookup *lookup, const char *directory) {
    unsigned tails = 0;
    for (const char *tail = lookup->plain_path; tail && *tail && tails++ < MOST_TAILS;
         tail = strchr(tail + 1, '/'))
        try_under(lookup, directory, tail, 0);
    AUTO_FREE char *place = allocate_format("under %s", directory);
    note_place(lookup, place, ENOENT, LISTED);
}

static void try_in_root(const struct source_lookup *lookup, const char *root, const char *path,
                        unsigned manner) {
    AUTO_FREE char *resolved = root_resolve(root, path);
    int error = errno;
    AUTO_FREE char *place = allocate_format("%s/%s", root, path + strspn(path, "/"));
    if (resolved)
        try_file(lookup, resolved, LISTED | manner);
    else
        note_place(lookup, place, error, LISTED);
}

static void try_bundle(const struct source_lookup *lookup, const char *directory) {
    struct spellings spellings = spellings_of(lookup->search->trace, lookup->module);
    for (size_t i = 0; i < spellings.count || !i; i++) {
        AUTO_FREE char *path = bundle_path_for(lookup->search->trace, lookup->module,
                                               spellings.items[i], lookup->plain_path);
        try_in_root(lookup, directory, path, BUNDLED);
    }
}

static void try_servers(const struct source_lookup *lookup) {
    struct finder *finder = lookup->search->finder;
    if (is_over(lookup) || !module_has_files(lookup->search->trace, lookup->module) ||
        *lookup->file->path != '/')
        return;
    const char *path = finder_fetch_source(finder, lookup->module, lookup->file->path);
    if (path)
        try_file(lookup, path, DOWNLOADED);
    else if (finder_options(finder)->servers.count)
        note_place(lookup, "debuginfod", ENOENT, LISTED);
}

static void try_everywhere(const struct source_lookup *lookup) {
    const struct search_options *search = finder_options(lookup->search->finder);
    const char *path = lookup->file->path;
    ARRAY_EACH(map, &lookup->search->options->maps)
        try_map(lookup, *map);
    ARRAY_EACH(directory, &lookup->search->options->directories)
        try_directory(lookup, *directory);
    lookup->file->has_moved = lookup->file->found;
    ARRAY_EACH(directory, &search->symbol_paths)
        try_bundle(lookup, *directory);
    if (search->sysroot)
        try_in_root(lookup, search->sysroot, lookup->plain_path, 0);
    if (!search->no_default_paths) {
        try_file(lookup, path, LISTED);
        if (strstr(path, "/../"))
            try_file(lookup, lookup->plain_path + (*path != '/' && *lookup->plain_path), 0);
    }
    if (!lookup->search->options->is_local)
        try_servers(lookup);
}

const struct source_file *source_search_find(struct source_search *search, module_id module,
                                             const char *path) {
    // The processes of a recording share their scripts. Another recording's may differ.
    const struct module *known = trace_module(search->trace, module);
    AUTO_FREE char *key = known->facts.kind == MODULE_JIT
                              ? allocate_format("recording %u:%s", known->facts.recording, path)
                              : allocate_format("module %u:%s", module, path);
    uint32_t number = interner_add(&search->keys, key, strlen(key));
    if (number <= search->files.count)
        return search->files.items[number - 1];
    struct source_file *file = NEW(struct source_file);
    file->path = strchr(interner_bytes(&search->keys, number), ':') + 1;
    array_push(&search->files, file);
    AUTO_FREE char *plain_path = plain_path_of(path);
    if (*plain_path)
        try_everywhere(&(struct source_lookup){search, module, file, plain_path});
    return file;
}

void source_search_init(struct source_search *search, const struct trace *trace,
                        struct finder *finder, const struct source_options *options) {
    *search = (struct source_search){.trace = trace, .finder = finder, .options = options};
}

void source_search_deinit(struct source_search *search) {
    ARRAY_EACH(file, &search->files) {
        ARRAY_EACH(place, &(*file)->places)
            free(*place);
        array_deinit(&(*file)->places);
        source_text_deinit(&(*file)->text);
        free((*file)->found);
        free(*file);
    }
    ARRAY_EACH(known, &search->digests)
        source_digests_deinit(&known->digests);
    array_deinit(&search->files);
    array_deinit(&search->digests);
    interner_deinit(&search->keys);
}
