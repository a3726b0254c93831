#include "libtrace/locate/finder.h"

#include <errno.h>

#include "libtrace/base/file.h"
#include "libtrace/base/text.h"
#include "libtrace/locate/bundle_layout.h"
#include "libtrace/locate/downloads.h"
#include "libtrace/locate/identity.h"
#include "libtrace/locate/root.h"
#include "libtrace/locate/search.h"

static const char deleted_mark[] = " (deleted)";

static bool check_options(const struct search_options *options, struct error *error) {
    struct stat status;
    if (options->sysroot && stat(options->sysroot, &status) != 0)
        return error_set(error, "--sysroot %s: %s", options->sysroot, strerror(errno));
    if (options->sysroot && !S_ISDIR(status.st_mode))
        return error_set(error, "--sysroot %s: %s", options->sysroot, strerror(ENOTDIR));
    if (options->kallsyms) {
        AUTO_CLOSE int descriptor = file_open_regular(options->kallsyms, &status);
        if (descriptor < 0)
            return error_set(error, "--kallsyms %s: %s", options->kallsyms,
                             errno == ENODEV ? "not a regular file" : strerror(errno));
    }
    if (options->vmlinux) {
        enum reason outcome;
        struct elf_file *file = candidate_open(options->vmlinux, &outcome, error);
        if (!file)
            return error_prefix(error, "--vmlinux %s", options->vmlinux);
        elf_file_close(file);
    }
    return true;
}

static char *without_final_slashes(const char *path) {
    size_t length = strlen(path);
    while (length && path[length - 1] == '/')
        length--;
    return allocated(strndup(path, length));
}

// A symbol path that is gone is no error: TRACE_SYMBOL_PATH may serve several machines.
static void add_symbol_path(struct finder *finder, const char *directory) {
    if (access(directory, R_OK) != 0) {
        listener_notice(&finder->options->listener, "symbol path %s: %s", directory,
                        strerror(errno));
        return;
    }
    struct stat status;
    unsigned version = bundle_version(directory);
    if (version > BUNDLE_VERSION)
        listener_notice(&finder->options->listener,
                        "symbol path %s: a bundle of format %u, in which files may be overlooked; "
                        "upgrade tracesym",
                        directory, version);
    array_push(
        &finder->symbol_paths,
        (struct symbol_path){.directory = without_final_slashes(directory),
                             .is_bundle = version > 0,
                             .is_file = stat(directory, &status) == 0 && S_ISREG(status.st_mode)});
}

struct finder *finder_create(struct trace *trace, const struct search_options *options,
                             struct error *error) {
    if (!check_options(options, error))
        return NULL;
    struct finder *finder = NEW(struct finder);
    finder->trace = trace;
    finder->options = options;
    ARRAY_EACH(directory, &options->symbol_paths)
        if (**directory)
            add_symbol_path(finder, *directory);
    if (options->sysroot)
        finder->sysroot = without_final_slashes(options->sysroot);
    const char *home = getenv("HOME");
    if (home && *home)
        finder->perf_cache = allocate_format("%s/.debug", home);
    return finder;
}

static void destroy_search(struct search *search) {
    if (!search)
        return;
    free(search->path);
    free(search->code_origin.path);
    free(search->debug_origin.path);
    free(search);
}

void finder_destroy(struct finder *finder) {
    if (!finder)
        return;
    downloads_destroy(finder->downloads);
    ARRAY_EACH(path, &finder->symbol_paths) {
        free(path->directory);
        directory_index_deinit(&path->index);
    }
    ARRAY_EACH(search, &finder->searches)
        destroy_search(*search);
    ARRAY_EACH(alike, &finder->files) {
        ARRAY_EACH(file, alike)
            elf_file_close(*file);
        array_deinit(alike);
    }
    interner_deinit(&finder->file_keys);
    ARRAY_EACH(relatives, &finder->relatives)
        array_deinit(relatives);
    array_deinit(&finder->symbol_paths);
    array_deinit(&finder->searches);
    array_deinit(&finder->files);
    array_deinit(&finder->relatives);
    interner_deinit(&finder->related_ids);
    map_deinit(&finder->kernel_by_release);
    interner_deinit(&finder->binaries);
    free(finder->sysroot);
    free(finder->perf_cache);
    free(finder);
}

const struct search_options *finder_options(const struct finder *finder) {
    return finder->options;
}

static size_t undeleted_length(const char *path) {
    return strlen(path) - (text_ends_with(path, deleted_mark) ? strlen(deleted_mark) : 0);
}

static struct search *create_search(struct finder *finder, module_id id) {
    struct search *search = NEW(struct search);
    search->finder = finder;
    search->id = id;
    search->module = trace_module(finder->trace, id);
    identity_settle_doubt(finder->trace, search->module);
    const char *path = search_text(search, search->module->facts.path);
    search->path = allocated(strndup(path, undeleted_length(path)));
    search->was_deleted = text_ends_with(path, deleted_mark);
    search->build_id = search_text(search, module_build_id(search->module));
    for (unsigned part = 0; part < PART_COUNT; part++)
        if (search->module->part_file[part])
            search->parts_given |= 1U << part;
    return search;
}

static struct relatives *relatives_of(struct finder *finder, const struct module *module) {
    struct build_id key = build_id_key(trace_text(finder->trace, module_trusted_build_id(module)));
    return array_at(&finder->relatives,
                    interner_add(&finder->related_ids, key.hex, RECORDED_ID_DIGITS));
}

static bool has_file_at_its_path(const struct finder *finder, const struct module *module) {
    const char *recorded = trace_text(finder->trace, module->facts.path);
    AUTO_FREE char *path = allocated(strndup(recorded, undeleted_length(recorded)));
    AUTO_FREE char *in_sysroot = finder->sysroot ? root_resolve(finder->sysroot, path) : NULL;
    return (in_sysroot && access(in_sysroot, F_OK) == 0) ||
           (!finder->options->no_default_paths && access(path, F_OK) == 0);
}

// Modules with one build ID try each other's paths. The list is limited, because a test suite may
// run one build from thousands of paths.
static void relate_new_modules(struct finder *finder) {
    enum { MOST_RELATIVES = 32 };
    while (finder->modules_related < finder->trace->modules.count) {
        module_id id = (module_id)finder->modules_related++;
        const struct module *module = trace_module(finder->trace, id);
        if (id && module->facts.kind == MODULE_FILE && module_trusted_build_id(module)) {
            struct relatives *relatives = relatives_of(finder, module);
            if (relatives->count < MOST_RELATIVES && has_file_at_its_path(finder, module))
                array_push(relatives, id);
        }
    }
}

static void try_path_of(struct search *search, module_id relative) {
    const struct finder *finder = search->finder;
    const char *path = search_text(search, trace_module(finder->trace, relative)->facts.path);
    int length = (int)undeleted_length(path);
    if (relative == search->id || path[0] != '/')
        return;
    if (finder->sysroot)
        search_try(search, finder->sysroot, IF_PRESENT, "%.*s", length, path);
    if (!finder->options->no_default_paths)
        search_try(search, NULL, IF_PRESENT, "%.*s", length, path);
}

// The same build may have run from another path too, and that copy may be the one that is left.
// Returns whether that gave more.
static bool try_relatives(struct search *search) {
    struct finder *finder = search->finder;
    if (search_is_done(search) || !module_trusted_build_id(search->module))
        return false;
    relate_new_modules(finder);
    const struct relatives *relatives = relatives_of(finder, search->module);
    unsigned content = search->content;
    while (search->relatives_tried < relatives->count)
        try_path_of(search, relatives->items[search->relatives_tried++]);
    return search->content != content;
}

const struct binary *finder_find(struct finder *finder, module_id module) {
    struct search **slot = array_at(&finder->searches, module);
    bool is_new = !*slot;
    if (is_new) {
        *slot = create_search(finder, module);
        places_search(*slot);
    }
    struct search *search = *slot;
    bool has_more = search->modules_seen != finder->trace->modules.count && try_relatives(search);
    search->modules_seen = finder->trace->modules.count;
    if (has_more)
        places_search(search);
    if (is_new || has_more) {
        places_search_alternate(search);
        search_publish(search);
    }
    return search->published;
}
