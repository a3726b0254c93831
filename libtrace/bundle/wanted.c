#include "libtrace/bundle/wanted.h"

#include "libtrace/bundle/split_units.h"
#include "libtrace/locate/bundle_layout.h"

void wanted_paths_deinit(struct wanted_paths *wanted) {
    interner_deinit(&wanted->paths);
    interner_deinit(&wanted->refused);
}

// rsync takes "/./" as the start of the name to make, and a final slash as a whole directory.
static bool is_safe(const char *path) {
    for (const char *at = path; *at; at++)
        if ((unsigned char)*at < ' ' || *at == '\x7f')
            return false;
    AUTO_FREE char *closed = allocate_format("%s/", path);
    return !strstr(closed, "/../") && !strstr(closed, "/./") && !strstr(closed, "//");
}

// A deleted file is not listed: any file that is now at its path is a different one.
static void add(struct wanted_paths *wanted, const char *path) {
    if (*path == '/' && !text_ends_with(path, " (deleted)"))
        interner_add(is_safe(path) ? &wanted->paths : &wanted->refused, path, strlen(path));
}

static void add_debug_path(struct wanted_paths *wanted, const char *build_id) {
    struct bundle_key key = bundle_key_of_build_id(build_id);
    if (!*key.digits.hex)
        return;
    AUTO_FREE char *stem = bundle_stem(&key);
    AUTO_FREE char *path = allocate_format("/usr/lib/debug/%s.debug", stem);
    add(wanted, path);
}

static void add_split_path(void *wanted, const struct split_unit *unit) {
    if (unit->outcome == REASON_ABSENT && unit->place)
        add(wanted, unit->place);
}

static void add_debug_paths(struct wanted_paths *wanted, const struct module *module,
                            const struct binary *binary) {
    const struct elf_file *debug = binary->debug;
    if (!debug) {
        add_debug_path(wanted,
                       trace_text(pipeline_trace(wanted->pipeline), module_build_id(module)));
        return;
    }
    if (!binary->alternate) {
        struct cursor link =
            elf_file_section_bytes(debug, elf_file_section(debug, ".gnu_debugaltlink"));
        add(wanted, cursor_string(&link));
    }
    split_units_visit(wanted->pipeline, module, binary, NULL, add_split_path, wanted);
}

static void add_binary(struct wanted_paths *wanted, module_id id) {
    const struct trace *trace = pipeline_trace(wanted->pipeline);
    const struct binary *binary = finder_find(pipeline_finder(wanted->pipeline), id);
    const struct module *module = trace_module(trace, id);
    if (binary->kallsyms || module->facts.kind == MODULE_VDSO)
        return;
    wanted->lacks_kernel |= module->facts.kind == MODULE_KERNEL && !binary->symbols;
    if (!binary->code)
        add(wanted, trace_text(trace, module->facts.path));
    if (wanted->debug_paths)
        add_debug_paths(wanted, module, binary);
}

static void add_generated(struct wanted_paths *wanted, module_id id) {
    struct jit_needed_files needed = {0};
    jit_names_needed_files(pipeline_jit_names(wanted->pipeline), id, &needed);
    ARRAY_EACH(file, &needed)
        if (!file->found)
            add(wanted, file->target);
    jit_needed_files_deinit(&needed);
}

static void add_sources(struct wanted_paths *wanted, const struct sampled_module *sampled) {
    const struct trace *trace = pipeline_trace(wanted->pipeline);
    ARRAY_EACH(location, &sampled->locations) {
        struct frames frames =
            trace_frames(trace, trace_location(trace, *location)->finding.frames);
        ARRAY_EACH(frame, &frames) {
            const char *path = trace_text(trace, frame->file);
            if (*path == '/' && !source_search_find(wanted->sources, sampled->id, path)->found)
                add(wanted, path);
        }
    }
}

void wanted_paths_add(struct wanted_paths *wanted, const struct sampled_module *sampled) {
    const struct trace *trace = pipeline_trace(wanted->pipeline);
    if (module_has_files(trace, sampled->id))
        add_binary(wanted, sampled->id);
    else if (sampled->id && sampled->locations.count && trace_module(trace, sampled->id)->process)
        add_generated(wanted, sampled->id);
    if (wanted->sources)
        add_sources(wanted, sampled);
}

static int in_byte_order(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

void wanted_paths_write(const struct wanted_paths *wanted, FILE *out) {
    AUTO_ARRAY struct text_list paths = {0};
    for (uint32_t number = 1; number < interner_limit(&wanted->paths); number++)
        array_push(&paths, interner_bytes(&wanted->paths, number));
    array_sort(&paths, in_byte_order);
    ARRAY_EACH(path, &paths)
        fprintf(out, "%s\n", *path);
}
