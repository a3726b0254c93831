#include "libtrace/source/cython.h"

#include <unistd.h>

#include "libtrace/model/names.h"
#include "libtrace/model/python.h"
#include "libtrace/source/cython_file.h"

struct cython_reading {
    const struct source_file *source;
    struct cython_file file;
    ARRAY(string_id) full_paths; // by the file's number for the path
};

void cython_init(struct cython *cython, struct trace *trace, struct finder *finder) {
    static const struct source_options options = {.is_local = true};
    *cython = (struct cython){.trace = trace};
    source_search_init(&cython->search, trace, finder, &options);
}

void cython_deinit(struct cython *cython) {
    ARRAY_EACH(reading, &cython->owned) {
        cython_file_deinit(&(*reading)->file);
        array_deinit(&(*reading)->full_paths);
        free(*reading);
    }
    array_deinit(&cython->owned);
    array_deinit(&cython->uses);
    map_deinit(&cython->readings);
    source_search_deinit(&cython->search);
}

// NULL if the file is not at hand.
static struct cython_reading *reading_of(struct cython *cython, module_id module,
                                         const char *path) {
    const struct source_file *source = source_search_find(&cython->search, module, path);
    if (!source->found)
        return NULL;
    uint64_t *number = map_at(&cython->readings, (uintptr_t)source);
    if (!*number) {
        struct cython_reading *reading = NEW(struct cython_reading);
        reading->source = source;
        cython_file_read(&reading->file, &source->text);
        array_push(&cython->owned, reading);
        array_push(&cython->uses, (struct cython_use){module, source});
        *number = cython->owned.count;
    }
    return cython->owned.items[*number - 1];
}

// `cythonize -i` leaves module.c beside module.cpython-313-x86_64-linux-gnu.so.
static struct cython_reading *reading_beside(struct cython *cython, module_id module) {
    const char *path = trace_text(cython->trace, trace_module(cython->trace, module)->facts.path);
    int stem = (int)(strchrnul(text_base_name(path), '.') - path);
    AUTO_FREE char *c = allocate_format("%.*s.c", stem, path);
    AUTO_FREE char *cpp = allocate_format("%.*s.cpp", stem, path);
    return reading_of(cython, module, c) ?: reading_of(cython, module, cpp);
}

// A mark's path starts at the directory where Cython ran, which is most often above the C file.
static string_id full_path_of(struct cython *cython, const struct source_file *source,
                              const char *path) {
    const char *recorded = source->path, *found = source->found;
    size_t above = strlen(recorded), above_found = strlen(found);
    while (*path != '/') {
        const char *slash = memrchr(recorded, '/', above);
        const char *found_slash = memrchr(found, '/', above_found);
        if (!slash || !found_slash)
            break;
        above = (size_t)(slash - recorded);
        above_found = (size_t)(found_slash - found);
        AUTO_FREE char *here = allocate_format("%.*s/%s", (int)above_found, found, path);
        if (access(here, F_OK) == 0) {
            AUTO_FREE char *full = allocate_format("%.*s/%s", (int)above, recorded, path);
            return trace_add_text(cython->trace, full);
        }
    }
    return trace_add_text(cython->trace, path);
}

static void translate_line(struct cython *cython, struct cython_reading *reading,
                           struct frame *frame) {
    const struct cython_mark *mark = cython_file_mark_at(&reading->file, frame->line);
    const char *path = interner_bytes(&reading->file.paths, mark ? mark->path : 0);
    if (!mark || reading->source->doubt || !python_source_is_named(path))
        return;
    string_id *full = array_at(&reading->full_paths, mark->path);
    frame->file = *full = *full ?: full_path_of(cython, reading->source, path);
    frame->line = mark->line;
}

static bool translate_frame(struct cython *cython, module_id module, struct frame *frame) {
    const char *function = trace_text(cython->trace, frame->function);
    const char *file = trace_text(cython->trace, frame->file);
    if (!text_starts_with(function, CYTHON_PREFIX))
        return false;
    // Under --line-directives the debug info has Cython's lines already.
    bool has_c_line = frame->line && !python_source_is_named(file);
    struct cython_reading *reading =
        has_c_line ? reading_of(cython, module, file) : reading_beside(cython, module);
    // The body of a prange loop is FUNCTION._omp_fn.0.
    AUTO_FREE char *outer = allocate_format("%.*s", (int)strcspn(function, "."), function);
    AUTO_ARRAY struct buffer name = {0};
    if (!reading || !cython_file_add_name(&reading->file, outer, &name))
        return false;
    frame->function = trace_add_bytes(cython->trace, name.items, name.count);
    if (has_c_line)
        translate_line(cython, reading, frame);
    return true;
}

// A def function is two in C: a wrapper that takes the arguments apart, and its body. Where one was
// inlined into the other, they become one frame.
static void translate_location(struct cython *cython, location_id id) {
    const struct location *location = trace_location(cython->trace, id);
    AUTO_ARRAY ARRAY(struct frame) frames = {0};
    bool has_changed = false, follows_cython = false;
    for (size_t i = 0; i < trace_location_frames(cython->trace, id).count; i++) {
        struct frame frame = trace_location_frames(cython->trace, id).items[i];
        bool is_cython = translate_frame(cython, location->facts.module, &frame);
        struct frame *inner = follows_cython ? &frames.items[frames.count - 1] : NULL;
        if (is_cython && inner && inner->function == frame.function &&
            inner->symbol != frame.symbol)
            inner->symbol = frame.symbol;
        else
            array_push(&frames, frame);
        has_changed |= follows_cython = is_cython;
    }
    if (has_changed)
        trace_rename_location(cython->trace, id,
                              trace_add_frames(cython->trace, frames.items, frames.count));
}

void cython_translate(struct cython *cython, const location_id *locations, size_t count) {
    for (size_t i = 0; i < count; i++) {
        struct frames frames = trace_location_frames(cython->trace, locations[i]);
        bool has_cython = false;
        ARRAY_EACH(frame, &frames)
            has_cython |=
                text_starts_with(trace_text(cython->trace, frame->function), CYTHON_PREFIX);
        if (has_cython)
            translate_location(cython, locations[i]);
    }
}
