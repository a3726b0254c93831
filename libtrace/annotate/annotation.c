#include "libtrace/annotate/annotation.h"

// Where one frame of a location counts.
struct account {
    uint32_t function; // its index
    uint32_t line;     // 1 + its index in the function; 0 if it has none
};

struct account_range {
    size_t first, count;
};

struct ledger {
    struct annotation *annotation;
    struct interner function_keys, line_keys;
    ARRAY(uint32_t) line_by_key;
    ARRAY(struct account) accounts;
    ARRAY(struct account_range) by_location;
    struct buffer text;
};

void annotation_count(const struct annotation *annotation, size_t stack, bool is_leaf,
                      struct cost *cost) {
    const struct annotated_stack *counted = &annotation->stacks.items[stack];
    if (is_leaf) {
        cost->self += counted->period;
        cost->self_samples += counted->samples;
    }
    if (cost->last_stack != stack + 1) {
        cost->total += counted->period;
        cost->total_samples += counted->samples;
    }
    cost->last_stack = stack + 1;
}

double annotation_percent(const struct annotation *annotation, uint64_t period) {
    return annotation->period ? 100.0 * (double)period / (double)annotation->period : 0;
}

static string_id take_text(struct ledger *ledger) {
    string_id text = trace_add_text(ledger->annotation->trace, buffer_text(&ledger->text));
    ledger->text.count = 0;
    return text;
}

// `frame` is NULL for a location without a name.
static uint32_t function_of(struct ledger *ledger, location_id location,
                            const struct frame *frame) {
    struct annotation *annotation = ledger->annotation;
    struct trace *trace = annotation->trace;
    module_id id = trace_location(trace, location)->facts.module;
    const struct module *module = trace_module(trace, id);
    bool is_generated = module->facts.kind == MODULE_JIT;
    enum frame_kind kind = frame ? frame->kind : trace_location_kind(trace, location);
    if (frame)
        buffer_add_text(&ledger->text, trace_text(trace, frame->function));
    else if (is_generated)
        buffer_add_text(&ledger->text, "[jit]");
    else
        view_add_unnamed(&annotation->view, &ledger->text, location);
    ASSERT_NO_PADDING
    struct {
        string_id name, path, build_id, file;
        uint32_t kind;
    } key = {take_text(ledger), is_generated ? 0 : module->facts.path, module_build_id(module),
             frame && kind == FRAME_PYTHON ? frame->file : 0, kind};
    END_NO_PADDING
    uint32_t index = interner_add(&ledger->function_keys, &key, sizeof key) - 1;
    if (index < annotation->functions.count)
        return index;
    view_add_module_name(trace, &ledger->text, id);
    const char *module_name = trace_text(trace, take_text(ledger));
    if (kind == FRAME_PYTHON || is_generated)
        module_name = frame_kind_name(kind == FRAME_PYTHON ? kind : FRAME_JIT);
    array_push(&annotation->functions,
               (struct annotated_function){.name = trace_text(trace, key.name),
                                           .module_name = module_name,
                                           .module_path = trace_text(trace, key.path),
                                           .build_id = trace_text(trace, key.build_id),
                                           .file = trace_text(trace, key.file),
                                           .module = id,
                                           .kind = kind,
                                           .is_named = frame,
                                           .is_inlined = true});
    return index;
}

static uint32_t line_of(struct ledger *ledger, uint32_t function, const struct frame *frame) {
    if (!frame || !frame->file || !frame->line)
        return 0;
    uint32_t key[] = {function, frame->file, frame->line};
    uint32_t *line =
        array_at(&ledger->line_by_key, interner_add(&ledger->line_keys, key, sizeof key));
    if (!*line) {
        struct annotated_lines *lines = &ledger->annotation->functions.items[function].lines;
        const char *file = trace_text(ledger->annotation->trace, frame->file);
        array_push(lines, (struct annotated_line){.file = file, .line = frame->line});
        *line = (uint32_t)lines->count;
    }
    return *line;
}

static void open_account(struct ledger *ledger, location_id location, const struct frame *frame,
                         bool is_inlined) {
    uint32_t index = function_of(ledger, location, frame);
    array_push(&ledger->accounts, (struct account){index, line_of(ledger, index, frame)});
    struct annotated_function *function = &ledger->annotation->functions.items[index];
    function->is_inlined &= is_inlined;
    array_push(&function->locations, location);
    struct finding finding = trace_location(ledger->annotation->trace, location)->finding;
    enum reason reason = frame ? finding.no_lines : finding.no_name;
    if (reason > function->no_lines)
        function->no_lines = reason;
}

static struct account_range accounts_of(struct ledger *ledger, location_id location) {
    struct account_range *range = array_at(&ledger->by_location, location);
    if (range->count)
        return *range;
    struct frames frames = view_frames(&ledger->annotation->view, location);
    *range = (struct account_range){ledger->accounts.count, frames.count ? frames.count : 1};
    for (size_t i = 0; i < range->count; i++)
        open_account(ledger, location, frames.count ? &frames.items[i] : NULL,
                     i + 1 < frames.count);
    return *range;
}

static void count_stack(struct ledger *ledger, size_t number) {
    struct annotation *annotation = ledger->annotation;
    struct annotated_stack stack = annotation->stacks.items[number];
    for (size_t depth = 0; depth < stack.depth; depth++) {
        struct account_range range = accounts_of(ledger, stack.locations[depth]);
        for (size_t i = 0; i < range.count; i++) {
            struct account account = ledger->accounts.items[range.first + i];
            struct annotated_function *function = &annotation->functions.items[account.function];
            bool is_leaf = !depth && !i;
            annotation_count(annotation, number, is_leaf, &function->cost);
            if (account.line)
                annotation_count(annotation, number, is_leaf,
                                 &function->lines.items[account.line - 1].cost);
            function->self_without_line += is_leaf && !account.line ? stack.period : 0;
            function->samples_without_line += is_leaf && !account.line ? stack.samples : 0;
        }
    }
}

static int by_place(const void *left, const void *right, void *first_file) {
    const struct annotated_line *a = left, *b = right;
    if (a->file == b->file)
        return COMPARE(a->line, b->line);
    return COMPARE(b->file == first_file, a->file == first_file) ?: strcmp(a->file, b->file);
}

struct annotated_lines annotation_file_lines(const struct annotated_function *function,
                                             size_t first) {
    struct annotated_lines lines = {.items = function->lines.items + first};
    while (first + lines.count < function->lines.count &&
           lines.items[lines.count].file == lines.items->file)
        lines.count++;
    return lines;
}

static void order_lines(struct annotated_function *function) {
    struct annotated_lines *all = &function->lines;
    if (!all->count)
        return;
    array_sort_with(all, by_place, NULL);
    uint64_t most = 0;
    for (size_t first = 0; first < all->count;) {
        struct annotated_lines lines = annotation_file_lines(function, first);
        uint64_t samples = 0;
        ARRAY_EACH(line, &lines)
            samples += line->cost.total;
        if (samples > most) {
            most = samples;
            function->file = lines.items->file;
        }
        first += lines.count;
    }
    array_sort_with(all, by_place, function->file);
}

static int by_rank(const void *left, const void *right) {
    const struct annotated_function *a = left, *b = right;
    int order = COMPARE(b->cost.self, a->cost.self) ?: COMPARE(b->cost.total, a->cost.total);
    order = order ?: strcmp(a->name, b->name);
    order = order ?: strcmp(a->module_path, b->module_path);
    order = order ?: strcmp(a->build_id, b->build_id);
    order = order ?: strcmp(a->file, b->file);
    return order ?: COMPARE(a->kind, b->kind);
}

static void add_stack(struct annotation *annotation, const struct profile_row *row) {
    struct stack stack = view_stack(&annotation->view, row->stack);
    annotation->samples += row->samples;
    annotation->period += row->period;
    if (!stack.depth)
        return;
    const location_id *locations = stack.locations;
    if (locations != trace_stack(annotation->trace, row->stack).locations)
        locations = arena_copy(&annotation->arena, locations, stack.depth * sizeof *locations);
    array_push(&annotation->stacks,
               (struct annotated_stack){locations, stack.depth, row->samples, row->period});
}

void annotation_init(struct annotation *annotation, struct trace *trace,
                     const struct profile *profile, event_id event, struct view_options options) {
    *annotation = (struct annotation){
        .trace = trace, .event = trace_event_name(trace, event), .unit = "samples"};
    view_init(&annotation->view, trace, options);
    ARRAY_EACH(row, &profile->rows)
        if (row->event == event)
            add_stack(annotation, row);
    struct ledger ledger = {.annotation = annotation};
    for (size_t stack = 0; stack < annotation->stacks.count; stack++)
        count_stack(&ledger, stack);
    interner_deinit(&ledger.function_keys);
    interner_deinit(&ledger.line_keys);
    array_deinit(&ledger.line_by_key);
    array_deinit(&ledger.accounts);
    array_deinit(&ledger.by_location);
    array_deinit(&ledger.text);
    ARRAY_EACH(function, &annotation->functions)
        order_lines(function);
    array_sort(&annotation->functions, by_rank);
}

void annotation_deinit(struct annotation *annotation) {
    ARRAY_EACH(function, &annotation->functions) {
        array_deinit(&function->lines);
        array_deinit(&function->locations);
    }
    array_deinit(&annotation->functions);
    array_deinit(&annotation->stacks);
    view_deinit(&annotation->view);
    arena_deinit(&annotation->arena);
}
