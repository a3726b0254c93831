// The page's stacks, as each of its switches shows them. A frame is a function, a line and whether
// it was inlined. A node is a frame under a parent node. A shape is all that a sample can look
// like: its kind of span, and a node for each Python view, without and then with joined workers.
// Everything is numbered in the order it is first met, so the page does not depend on a trace's
// ids.
#pragma once

#include "formats/json/json.h"
#include "libtrace/analyze/paths.h"
#include "libtrace/analyze/subjects.h"

// Mixed, all, only, and only for a flat table.
enum { PYTHON_VIEWS = 4 };

ASSERT_NO_PADDING
struct page_frame {
    uint32_t function; // a subject
    uint32_t file;     // from 1, in `files`
    uint32_t line;
    uint32_t is_inlined;
    uint32_t instruction; // from 1, among those that are listed
};
END_NO_PADDING

struct page_file {
    string_id path;
    module_id module;
};

struct page_function {
    const char *kind;
    module_id module;
    enum reason no_name, no_lines;
};

struct page_node {
    uint32_t parent, frame;
};

struct frame_run {
    uint32_t first, count;
};

struct stack_nodes {
    uint32_t nodes[PYTHON_VIEWS];
    uint32_t shape; // + 1: the last that it had without joining, which was of this kind of span
    uint8_t span;
};

struct stack_table {
    ARRAY(uint32_t) instructions; // by location; the owner fills it before the first shape

    struct trace *trace;
    struct view views[PYTHON_VIEWS];
    size_t view_count; // 1 without Python
    bool joins;
    struct subjects subjects;
    ARRAY(struct page_function) functions; // by subject
    ARRAY(struct page_file) files;
    struct interner frames, paths, shapes;
    struct map file_numbers, children;
    ARRAY(struct page_node) nodes;
    ARRAY(struct frame_run) runs; // by location, in `run_frames`
    key_list run_frames, path, node_by_path;
    ARRAY(struct stack_nodes) by_stack;
};

// With `by_name_alone` functions are matched as trace-diff does.
void stack_table_init(struct stack_table *table, struct trace *trace, bool joins,
                      bool by_name_alone);
void stack_table_deinit(struct stack_table *table);

// From 0. `joined` is the stack under --join-workers.
uint32_t stack_table_shape(struct stack_table *table, stack_id own, stack_id joined,
                           enum span_kind span);
enum span_kind stack_table_span(const struct stack_table *table, uint32_t shape);

// `frame` is NULL for a location without a name.
uint32_t stack_table_function(struct stack_table *table, location_id id, const struct frame *frame);

static inline const struct page_frame *stack_table_frame(const struct stack_table *table,
                                                         uint32_t number) {
    return interner_bytes(&table->frames, number);
}

// Puts "functions", "modules", "views" and "joins" in the object, and adds the frames, the nodes
// and the shapes to `numbers`.
void stack_table_write(const struct stack_table *table, json_t *page, struct buffer *numbers);
