// The samples of each function and of each of its source lines. A function is one function across
// its clones, its cold part and its inlined copies. No order here depends on that of ids.
#pragma once

#include "libtrace/analyze/profile.h"
#include "libtrace/analyze/view.h"

// A sample counts once in a total, however often its stack passes through.
struct cost {
    uint64_t self, total; // sums of periods, which the ranks and shares go by
    uint64_t self_samples, total_samples;
    size_t last_stack; // that counted in `total`
};

struct annotated_line {
    const char *file;
    uint32_t line;
    struct cost cost;
};

struct annotated_lines {
    struct annotated_line *items;
    size_t count, capacity;
};

// Its texts last as long as the annotation.
struct annotated_function {
    const char *name;        // "[libfoo.so]" stands for all of a module's code that has no name
    const char *module_name; // "jit" for the generated code of all processes
    const char *module_path, *build_id;
    const char *file; // where most of it was sampled; "" if that is not known
    module_id module;
    enum frame_kind kind;
    bool is_named;
    bool is_inlined; // wherever it was sampled
    struct cost cost;
    struct annotated_lines lines; // by file, with `file` first, and then by line
    uint64_t self_without_line, samples_without_line;
    enum reason no_lines; // why it has no name, or why some of it has no lines
    ARRAY(location_id) locations;
};

struct annotated_stack {
    const location_id *locations; // those that are shown, leaf first
    size_t depth;
    uint64_t samples, period;
};

struct annotation {
    struct trace *trace;
    const char *event;
    const char *unit; // what all the counts are of; "samples" at first
    uint64_t samples, period;
    ARRAY(struct annotated_function) functions; // by self, then total, then name
    ARRAY(struct annotated_stack) stacks;

    struct view view;
    struct arena arena;
};

// The trace is symbolized. Names are added to it.
void annotation_init(struct annotation *annotation, struct trace *trace,
                     const struct profile *profile, event_id event, struct view_options options);
void annotation_deinit(struct annotation *annotation);

// The function's lines from index `first` that are in one file.
struct annotated_lines annotation_file_lines(const struct annotated_function *function,
                                             size_t first);

// Counts one frame of the annotation's stack number `stack`.
void annotation_count(const struct annotation *annotation, size_t stack, bool is_leaf,
                      struct cost *cost);

double annotation_percent(const struct annotation *annotation, uint64_t period);
