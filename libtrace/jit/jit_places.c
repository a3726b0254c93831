#include "libtrace/jit/jit_places.h"

#include <inttypes.h>
#include <libgen.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "libtrace/base/text.h"
#include "libtrace/locate/live_process.h"
#include "libtrace/model/python.h"

void jit_places_deinit(struct jit_places *places) {
    ARRAY_EACH(place, places)
        free(place->path);
    array_deinit(places);
}

// Takes over `path`.
static void add(struct jit_places *places, char *path, enum jit_origin origin) {
    ARRAY_EACH(place, places) {
        if (strcmp(place->path, path) == 0) {
            free(path);
            return;
        }
    }
    array_push(places, (struct jit_place){path, origin});
}

static char *joined(const char *directory, const char *name) {
    size_t size = strlen(directory);
    while (size && directory[size - 1] == '/')
        size--;
    return allocate_format("%.*s/%s", (int)size, directory, name + strspn(name, "/"));
}

static const struct recording *recording_of(const struct trace *trace, module_id module) {
    return trace_recording(trace, trace_module(trace, module)->facts.recording);
}

char *jit_bundle_path(const struct trace *trace, module_id module, enum jit_format format) {
    const struct jit_process *process = trace_module(trace, module)->process;
    const struct recording *recording = recording_of(trace, module);
    // Bundles outlive us, so this text is frozen. It holds only what is known from the first sample
    // on: a process that was seen to start has no regions yet, but one that was attached to has.
    uint64_t region =
        !process->start_time && process->regions.count ? process->regions.items[0].start : 0;
    AUTO_FREE char *facts =
        allocate_format("%s %" PRId32 " %" PRIu64 " %" PRIx64, trace_text(trace, recording->host),
                        process->pid, process->start_time, region);
    uint64_t key = XXH64(facts, strlen(facts), 0);
    AUTO_FREE char *name = jit_file_name(process->pid, format);
    return allocate_format("jit/%016" PRIx64 "/%s", key, name);
}

// A jitdump is named after the pid inside the process's namespace.
static int32_t inner_pid(const struct trace *trace, const struct jit_process *process) {
    int32_t pid = jit_file_pid(text_base_name(trace_text(trace, process->jitdump)), JIT_DUMP);
    return pid ? pid : process->pid;
}

char *jit_target_path(const struct trace *trace, module_id module, enum jit_format format) {
    const struct jit_process *process = trace_module(trace, module)->process;
    if (format == JIT_DUMP)
        return process->jitdump ? allocate_format("%s", trace_text(trace, process->jitdump)) : NULL;
    if (format == JIT_PYTHON_LOG && !python_file_is_loaded(trace, module, PYTHON_HOOK))
        return NULL;
    AUTO_FREE char *name = jit_file_name(inner_pid(trace, process), format);
    return allocate_format("/tmp/%s", name);
}

static void add_beside_recording(const struct trace *trace, module_id module,
                                 struct jit_places *directories) {
    string_id input = recording_of(trace, module)->input_path;
    if (!input)
        return;
    AUTO_FREE char *copy = allocate_format("%s", trace_text(trace, input));
    const char *directory = dirname(copy);
    AUTO_FREE char *real = realpath(directory, NULL);
    if (real && strcmp(real, "/tmp") != 0)
        add(directories, allocate_format("%s", directory), JIT_FROM_BESIDE);
}

static void add_in_container(const struct trace *trace, module_id id, const char *path,
                             enum jit_origin origin, struct jit_places *places) {
    const struct module *module = trace_module(trace, id);
    AUTO_FREE char *root = live_process_root(trace, module, module->process->pid);
    if (root)
        add(places, joined(root, path), origin);
}

// A map that is met under two paths would count as two.
static bool is_our_tmp(const struct trace *trace, module_id module) {
    AUTO_FREE char *path =
        allocate_format("/proc/%" PRId32 "/root/tmp", trace_module(trace, module)->process->pid);
    struct stat theirs, ours;
    return stat(path, &theirs) == 0 && stat("/tmp", &ours) == 0 && theirs.st_dev == ours.st_dev &&
           theirs.st_ino == ours.st_ino;
}

void jit_places_of_maps(const struct trace *trace, const struct search_options *options,
                        module_id module, struct jit_places *directories) {
    ARRAY_EACH(path, &options->symbol_paths)
        add(directories, allocate_format("%s", *path), JIT_FROM_USER);
    if (options->sysroot)
        add(directories, joined(options->sysroot, "tmp"), JIT_FROM_USER);
    if (options->no_default_paths)
        return;
    add_beside_recording(trace, module, directories);
    add(directories, allocate_format("/tmp"), JIT_FROM_TMP);
    if (!is_our_tmp(trace, module))
        add_in_container(trace, module, "tmp", JIT_FROM_TMP, directories);
}

static void add_bundles(const struct trace *trace, const struct search_options *options,
                        module_id module, enum jit_format format, struct jit_places *places) {
    AUTO_FREE char *name = jit_bundle_path(trace, module, format);
    ARRAY_EACH(path, &options->symbol_paths) {
        AUTO_FREE char *shelf = joined(*path, "jit");
        if (access(shelf, F_OK) == 0)
            add(places, joined(*path, name), JIT_FROM_BUNDLE);
    }
}

// A symbol path may be the file itself, under any pid.
static void add_named_files(const struct search_options *options, enum jit_format format,
                            struct jit_places *places) {
    ARRAY_EACH(path, &options->symbol_paths)
        if (jit_file_pid(text_base_name(*path), format))
            add(places, allocate_format("%s", *path), JIT_FROM_USER);
}

static void add_in_directories(const struct jit_places *directories, const char *name,
                               struct jit_places *places) {
    ARRAY_EACH(directory, directories) {
        const char *last = text_base_name(directory->path);
        if (!jit_file_pid(last, JIT_PERF_MAP) && !jit_file_pid(last, JIT_DUMP) &&
            !jit_file_pid(last, JIT_PYTHON_LOG))
            add(places, joined(directory->path, name), directory->origin);
    }
}

void jit_places_of_file(const struct trace *trace, const struct search_options *options,
                        module_id module, enum jit_format format, struct jit_places *places) {
    AUTO_FREE char *target = jit_target_path(trace, module, format);
    if (!target)
        return;
    struct jit_places directories = {0};
    jit_places_of_maps(trace, options, module, &directories);
    add_bundles(trace, options, module, format, places);
    add_named_files(options, format, places);
    add_in_directories(&directories, text_base_name(target), places);
    if (format != JIT_DUMP) {
        AUTO_FREE char *outer = jit_file_name(trace_module(trace, module)->process->pid, format);
        add_in_directories(&directories, outer, places);
    } else {
        if (options->sysroot)
            add(places, joined(options->sysroot, target), JIT_FROM_USER);
        if (!options->no_default_paths) {
            add(places, allocate_format("%s", target), JIT_FROM_USER);
            add_in_container(trace, module, target, JIT_FROM_USER, places);
        }
    }
    jit_places_deinit(&directories);
}

void jit_places_of_log_beside(const struct jit_file *map, struct jit_places *places) {
    const char *base = text_base_name(map->path);
    AUTO_FREE char *name = jit_file_name(jit_file_pid(base, JIT_PERF_MAP), JIT_PYTHON_LOG);
    add(places, allocate_format("%.*s%s", (int)(base - map->path), map->path, name),
        JIT_FROM_BESIDE);
}
