#include "formats/view/stack_table.h"

#include "libtrace/analyze/pool_stack.h"

void stack_table_init(struct stack_table *table, struct trace *trace, bool joins,
                      bool by_name_alone) {
    static const enum python_view views[] = {PYTHON_MIXED, PYTHON_ALL, PYTHON_ONLY, PYTHON_ONLY};
    *table = (struct stack_table){.trace = trace, .view_count = 1, .joins = joins};
    for (size_t i = 0; i < table->view_count; i++) {
        view_init(&table->views[i], trace,
                  (struct view_options){.python = views[i],
                                        .no_places = by_name_alone,
                                        .splits_unnamed = !by_name_alone,
                                        .is_flat = i == PYTHON_VIEWS - 1});
        table->view_count = table->views[0].roles.count ? PYTHON_VIEWS : 1;
    }
    subjects_init(&table->subjects, trace, BY_FUNCTION, NULL);
    table->subjects.by_name_alone = by_name_alone;
    array_push(&table->nodes, (struct page_node){0});
}

void stack_table_deinit(struct stack_table *table) {
    for (size_t i = 0; i < table->view_count; i++)
        view_deinit(&table->views[i]);
    subjects_deinit(&table->subjects);
    interner_deinit(&table->frames);
    interner_deinit(&table->paths);
    interner_deinit(&table->shapes);
    map_deinit(&table->file_numbers);
    map_deinit(&table->children);
    array_deinit(&table->instructions);
    array_deinit(&table->functions);
    array_deinit(&table->files);
    array_deinit(&table->nodes);
    array_deinit(&table->runs);
    array_deinit(&table->run_frames);
    array_deinit(&table->path);
    array_deinit(&table->node_by_path);
    array_deinit(&table->by_stack);
}

static const char *kind_of(const struct trace *trace, location_id location,
                           const struct frame *frame) {
    if (!frame)
        return "unknown";
    if (location_is_span_mark(trace, location) || location_worker_mark(trace, location))
        return "waiting";
    return frame_kind_name(frame->kind);
}

uint32_t stack_table_function(struct stack_table *table, location_id id,
                              const struct frame *frame) {
    const struct location *location = trace_location(table->trace, id);
    uint32_t number = subject_of_frame(&table->subjects, &table->views[0], id, frame);
    struct page_function *function = array_at(&table->functions, number);
    if (!function->kind)
        *function = (struct page_function){kind_of(table->trace, id, frame), location->facts.module,
                                           frame || !id ? REASON_NONE : location->finding.no_name,
                                           REASON_NONE};
    function->no_lines = function->no_lines ?: location->finding.no_lines;
    return number;
}

// Two builds may have different files at one path, but a script is the same in every process.
static uint32_t file_number(struct stack_table *table, const struct frame *frame,
                            module_id module) {
    if (!frame || !frame->file)
        return 0;
    string_id build = module_build_id(trace_module(table->trace, module));
    uint64_t *number = map_at(&table->file_numbers, map_key(frame->file, build));
    if (!*number) {
        array_push(&table->files, (struct page_file){frame->file, module});
        *number = table->files.count;
    }
    return (uint32_t)*number;
}

// Outermost first.
static struct frame_run add_frames(struct stack_table *table, location_id id) {
    struct frames frames = view_frames(&table->views[0], id);
    struct frame_run run = {(uint32_t)table->run_frames.count, (uint32_t)frames.count ?: 1};
    for (size_t i = run.count; i--;) {
        const struct frame *frame = frames.count ? &frames.items[i] : NULL;
        struct page_frame added = {
            stack_table_function(table, id, frame),
            file_number(table, frame, trace_location(table->trace, id)->facts.module),
            frame ? frame->line : 0, i + 1 < run.count,
            id < table->instructions.count ? table->instructions.items[id] : 0};
        array_push(&table->run_frames, interner_add(&table->frames, &added, sizeof added));
    }
    return run;
}

static void add_to_path(struct stack_table *table, location_id id) {
    struct frame_run *run = array_at(&table->runs, id);
    if (!run->count)
        *run = add_frames(table, id);
    array_reserve(&table->path, table->path.count + run->count);
    for (uint32_t i = 0; i < run->count; i++)
        table->path.items[table->path.count++] = table->run_frames.items[run->first + i];
}

// Many stacks differ only in addresses within a line, so whole paths are looked up first.
static uint32_t node_of(struct stack_table *table, struct stack stack) {
    table->path.count = 0;
    for (size_t i = stack.depth; i--;)
        add_to_path(table, stack.locations[i]);
    if (!stack.depth)
        add_to_path(table, 0);
    uint32_t *node =
        array_at(&table->node_by_path, interner_add(&table->paths, table->path.items,
                                                    table->path.count * sizeof(uint32_t)));
    if (*node)
        return *node;
    ARRAY_EACH(frame, &table->path) {
        uint64_t *child = map_at(&table->children, map_key(*node, *frame));
        if (!*child) {
            *child = table->nodes.count;
            array_push(&table->nodes, (struct page_node){*node, *frame});
        }
        *node = (uint32_t)*child;
    }
    return *node;
}

static struct stack_nodes *nodes_of(struct stack_table *table, stack_id id) {
    struct stack_nodes *known = array_at(&table->by_stack, id);
    for (size_t i = known->nodes[0] ? table->view_count : 0; i < table->view_count; i++)
        known->nodes[i] = node_of(table, view_stack(&table->views[i], id));
    return known;
}

uint32_t stack_table_shape(struct stack_table *table, stack_id own, stack_id joined,
                           enum span_kind span) {
    struct stack_nodes known = *nodes_of(table, own);
    if (own == joined && known.shape && known.span == span)
        return known.shape - 1;
    uint32_t shape[1 + 2 * PYTHON_VIEWS] = {span};
    size_t size = table->view_count * sizeof *shape;
    memcpy(shape + 1, known.nodes, size);
    memcpy(shape + 1 + table->view_count, nodes_of(table, joined)->nodes, size);
    uint32_t number =
        interner_add(&table->shapes, shape, sizeof *shape + size * (1 + table->joins));
    if (own == joined) {
        table->by_stack.items[own].shape = number;
        table->by_stack.items[own].span = (uint8_t)span;
    }
    return number - 1;
}

enum span_kind stack_table_span(const struct stack_table *table, uint32_t shape) {
    return *(const uint32_t *)interner_bytes(&table->shapes, shape + 1);
}

static void put_functions(const struct stack_table *table, json_t *page) {
    const struct trace *trace = table->trace;
    json_t *functions = allocated(json_array()), *modules = allocated(json_array());
    struct map module_numbers = {0};
    for (size_t i = 1; i < table->functions.count; i++) {
        const struct page_function *function = &table->functions.items[i];
        const struct subject *subject = &table->subjects.list.items[i];
        string_id path = subject->module ?: trace_module(trace, function->module)->facts.path;
        uint64_t *module = map_at(&module_numbers, map_key(1, path));
        if (!*module) {
            json_append(modules, json_text(trace_text(trace, path)));
            *module = json_array_size(modules);
        }
        json_append(functions, json_pack("[o,I,s,s]", json_text(trace_text(trace, subject->name)),
                                         (json_int_t)*module - 1, function->kind,
                                         reason_slug(function->no_name ?: function->no_lines)));
    }
    map_deinit(&module_numbers);
    json_put(page, "functions", functions);
    json_put(page, "modules", modules);
}

static void add_interned(struct buffer *numbers, const struct interner *rows) {
    buffer_add_varint(numbers, interner_limit(rows) - 1);
    for (uint32_t id = 1; id < interner_limit(rows); id++)
        for (size_t i = 0; i < interner_size(rows, id) / sizeof(uint32_t); i++)
            buffer_add_varint(numbers, ((const uint32_t *)interner_bytes(rows, id))[i]);
}

void stack_table_write(const struct stack_table *table, json_t *page, struct buffer *numbers) {
    put_functions(table, page);
    json_put(page, "views", json_count(table->view_count));
    json_put(page, "joins", json_boolean(table->joins));
    add_interned(numbers, &table->frames);
    buffer_add_varint(numbers, table->nodes.count);
    for (size_t i = 0; i < table->nodes.count; i++)
        buffer_add_varint(numbers, i - table->nodes.items[i].parent);
    ARRAY_EACH(node, &table->nodes)
        buffer_add_varint(numbers, node->frame);
    add_interned(numbers, &table->shapes);
}
