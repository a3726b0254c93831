#include <inttypes.h>
#include <sys/param.h>

#include "formats/annotate/rows.h"

enum { DEEPEST_LOOP_MARK = 6, MOST_BODIES = 20 };

// One body, as it is shown for one function.
struct passage {
    struct rows *rows;
    const struct annotated *annotated;
    const struct annotated_function *function;
    const struct listed_body *body;
    struct cost cost; // of the function's own instructions
    size_t order;
    uint32_t loop_columns;
    struct frame origin; // of the last instruction
    struct map *missing; // the source files whose absence has been told
};

static struct frames frames_of(const struct annotated *annotated,
                               const struct listed_instruction *instruction) {
    const struct trace *trace = annotated->annotation->trace;
    return trace_location_frames(trace, instruction->location);
}

const struct frame *instruction_frame(const struct annotated *annotated,
                                      const struct listed_instruction *instruction) {
    struct frames frames = frames_of(annotated, instruction);
    return !frames.count ? NULL : &frames.items[annotated->no_inline ? frames.count - 1 : 0];
}

// The function's own frame among those of an instruction, the outermost if there are several.
static const struct frame *own_frame(const struct passage *passage,
                                     const struct listed_instruction *instruction) {
    struct frames frames = frames_of(passage->annotated, instruction);
    for (size_t i = frames.count; i--;)
        if (trace_text(passage->annotated->annotation->trace, frames.items[i].function) ==
            passage->function->name)
            return &frames.items[i];
    return NULL;
}

static bool is_own(const struct passage *passage, const struct listed_instruction *instruction) {
    return own_frame(passage, instruction) || !frames_of(passage->annotated, instruction).count;
}

static void add_origin(struct passage *passage, const struct listed_instruction *instruction) {
    const struct trace *trace = passage->annotated->annotation->trace;
    const struct frame *frame = instruction_frame(passage->annotated, instruction);
    struct rows *rows = passage->rows;
    struct frame origin = frame && frame->file && frame->line ? *frame : (struct frame){0};
    bool is_new = origin.file != passage->origin.file || origin.line != passage->origin.line;
    passage->origin = origin;
    if (!is_new)
        return;
    if (!origin.line) {
        array_push(rows, (struct row){.kind = ROW_ORIGIN, .label = "(no line)", .text = ""});
        return;
    }
    const char *file = trace_text(trace, origin.file), *name = trace_text(trace, origin.function);
    const struct source_file *source =
        source_search_find(passage->annotated->sources, passage->function->module, file);
    if (!source->found && file == passage->function->file &&
        !(*map_at(passage->missing, origin.file))++)
        rows_add_missing_source(rows, source);
    const char *text = rows_source_line(rows, source, origin.line);
    bool is_other = name != passage->function->name;
    const char *label = rows_format(rows, "%s:%u%s%s", text_base_name(file), origin.line,
                                    is_other ? " in " : "", is_other ? name : "");
    array_push(rows,
               (struct row){.kind = ROW_ORIGIN, .label = label, .text = text + strspn(text, " ")});
}

// A bar for each loop around the instruction: "/>" where one starts, and "\-" where it jumps back.
static void draw_loops(char *marks, uint32_t columns, const struct listed_instruction *at) {
    uint32_t depth = MIN(at->loop_depth, columns);
    memset(marks, ' ', columns + 2);
    memset(marks, '|', depth);
    if (depth && (at->starts_loop || at->ends_loop)) {
        marks[depth - 1] = at->ends_loop ? '\\' : '/';
        memset(marks + depth, '-', columns - depth);
        marks[columns] = at->starts_loop ? '>' : '-';
    }
    marks[columns ? columns + 2 : 0] = 0;
}

static void add_instruction(struct passage *passage, const struct listed_instruction *instruction) {
    struct rows *rows = passage->rows;
    add_origin(passage, instruction);
    char marks[DEEPEST_LOOP_MARK + 3];
    draw_loops(marks, passage->loop_columns, instruction);
    bool has_name = *instruction->target;
    struct row row = {
        .kind = ROW_INSTRUCTION, .cost = instruction->cost, .instruction = instruction->location};
    row.is_foreign = !is_own(passage, instruction);
    row.label = rows_format(rows, "%" PRIx64, instruction->address);
    row.text = rows_format(rows, "%s%s%s%s%s%s", marks, instruction->text, has_name ? " <" : "",
                           instruction->target, has_name ? ">" : "",
                           instruction->ends_loop ? "  (loop)" : "");
    const struct frame *frame = own_frame(passage, instruction);
    if (frame && frame->line) {
        row.file = trace_text(passage->annotated->annotation->trace, frame->file);
        row.line = frame->line;
    }
    array_push(rows, row);
}

// In a body that it was inlined into, only the function's own instructions call for context.
static bool *choose_instructions(const struct passage *passage) {
    const struct listed_instructions *all = &passage->body->instructions;
    bool *is_shown = allocate_zeroed(all->count + 1, sizeof *is_shown);
    size_t context = passage->annotated->context, marked = 0;
    for (size_t i = 0; i < all->count; i++) {
        const struct listed_instruction *instruction = &all->items[i];
        if (!is_own(passage, instruction) ||
            !(instruction->cost.total || passage->annotated->whole_bodies))
            continue;
        for (marked = MAX(marked, i - MIN(i, context));
             marked < all->count && marked <= i + context; marked++)
            is_shown[marked] = true;
    }
    return is_shown;
}

static void add_body(struct passage *passage) {
    const struct listed_body *body = passage->body;
    struct rows *rows = passage->rows;
    const char *heading = rows_format(rows, "%s at 0x%" PRIx64, *body->name ? body->name : "code",
                                      body->code.extent.start);
    array_push(rows, (struct row){.kind = ROW_HEADING, .text = heading});
    AUTO_FREE bool *is_shown = choose_instructions(passage);
    for (size_t i = 0; i < body->instructions.count; i++)
        if (is_shown[i] && body->instructions.items[i].loop_depth > passage->loop_columns)
            passage->loop_columns = MIN(body->instructions.items[i].loop_depth, DEEPEST_LOOP_MARK);
    for (size_t i = 0; i < body->instructions.count; i++) {
        if (is_shown[i]) {
            add_instruction(passage, &body->instructions.items[i]);
        } else if (!i || is_shown[i - 1]) {
            array_push(rows, (struct row){.kind = ROW_GAP});
            passage->origin = (struct frame){0};
        }
    }
}

static void weigh(struct passage *passage) {
    ARRAY_EACH(instruction, &passage->body->instructions) {
        if (instruction->cost.total && is_own(passage, instruction)) {
            passage->cost.self += instruction->cost.self;
            passage->cost.total += instruction->cost.total;
        }
    }
}

static int hottest_first(const void *left, const void *right) {
    const struct passage *a = left, *b = right;
    int order = COMPARE(b->cost.self, a->cost.self) ?: COMPARE(b->cost.total, a->cost.total);
    return order ?: COMPARE(a->order, b->order);
}

static const char *why_no_bodies(const struct annotated_function *function) {
    if (function->kind == FRAME_PYTHON)
        return "it is Python";
    return function->kind == FRAME_KERNEL ? "they need the kernel's image: --vmlinux"
                                          : "its code was not found";
}

void rows_add_instructions(struct rows *rows, const struct annotated *annotated, size_t index) {
    const struct annotated_function *function = annotated->chosen->items[index];
    const struct listed_bodies *bodies = &annotated->listing->by_function.items[index];
    const char *no_code = bodies->count ? NULL : why_no_bodies(function);
    struct map missing = {0};
    AUTO_ARRAY ARRAY(struct passage) passages = {0};
    ARRAY_EACH(body, bodies) {
        no_code = (*body)->code.no_code ?: no_code;
        struct passage passage = {
            rows, annotated, function, *body, .order = passages.count, .missing = &missing};
        weigh(&passage);
        if (!(*body)->code.no_code)
            array_push(&passages, passage);
    }
    array_sort(&passages, hottest_first);
    size_t shown = annotated->all_bodies ? passages.count : MIN(passages.count, MOST_BODIES);
    for (size_t i = 0; i < shown; i++)
        add_body(&passages.items[i]);
    map_deinit(&missing);
    if (shown < passages.count)
        rows_add_remark(rows, rows_format(rows, "and in %zu colder places; --top 0 shows all",
                                          passages.count - shown));
    if (no_code)
        rows_add_remark(rows, rows_format(rows, "no instructions: %s", no_code));
}
