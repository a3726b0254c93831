#include "formats/annotate/rows.h"

#include <stdarg.h>

void rows_deinit(struct rows *rows) {
    array_deinit(rows);
    arena_deinit(&rows->texts);
    array_deinit(&rows->draft);
}

static const char *keep_draft(struct rows *rows) {
    const char *text = arena_copy(&rows->texts, buffer_text(&rows->draft), rows->draft.count);
    rows->draft.count = 0;
    return text;
}

const char *rows_format(struct rows *rows, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = allocate_vformat(format, arguments);
    va_end(arguments);
    text_add_printable(&rows->draft, text);
    return keep_draft(rows);
}

const char *rows_source_line(struct rows *rows, const struct source_file *source, uint32_t line) {
    source_text_add_line(&source->text, line, &rows->draft);
    return keep_draft(rows);
}

unsigned row_heat(const struct row *row, const struct annotated_function *function) {
    static const double least_shares[HOTTEST] = {0, 0.02, 0.08, 0.25};
    if (row->is_foreign)
        return 0;
    double share = (double)row->cost.total / (double)function->cost.total;
    if (row->cost.self && row->cost.self <= function->cost.self &&
        (double)row->cost.self / (double)function->cost.self > share)
        share = (double)row->cost.self / (double)function->cost.self;
    unsigned heat = 0;
    while (heat < HOTTEST && share > least_shares[heat])
        heat++;
    return heat;
}

void rows_add_remark(struct rows *rows, const char *text) {
    array_push(rows, (struct row){.kind = ROW_REMARK, .text = text});
}

void rows_add_missing_source(struct rows *rows, const struct source_file *source) {
    rows_add_remark(rows, rows_format(rows,
                                      "source not found; --source-path or --source-map can say "
                                      "where %s is",
                                      text_base_name(source->path)));
    ARRAY_EACH(place, &source->places)
        rows_add_remark(rows, rows_format(rows, "  looked: %s", *place));
}

// The lines of one file, as they are added in order.
struct excerpt {
    struct rows *rows;
    const struct source_file *source;
    const char *file;
    uint64_t next; // the line after the last one added; 0 at first
};

static void add_line(struct excerpt *excerpt, uint32_t line, struct cost cost) {
    struct rows *rows = excerpt->rows;
    bool is_present = line <= excerpt->source->text.line_starts.count;
    if (excerpt->next && line > excerpt->next && is_present)
        array_push(rows, (struct row){.kind = ROW_GAP});
    struct row row = {.kind = ROW_LINE, .cost = cost, .file = excerpt->file, .line = line};
    row.label = rows_format(rows, "%u", line);
    row.text = is_present ? rows_source_line(rows, excerpt->source, line)
                          : rows_format(rows, "%s:%u", excerpt->file, line);
    array_push(rows, row);
    excerpt->next = line + 1ULL;
}

// Adds the lines from `first` to just before `end` that the file has and that are not there yet.
static void add_context(struct excerpt *excerpt, uint64_t first, uint64_t end) {
    if (first >= end)
        return;
    if (excerpt->next && first <= excerpt->next + 1) // a gap would take the room of that one line
        first = excerpt->next;
    for (; first < end && first <= excerpt->source->text.line_starts.count; first++)
        add_line(excerpt, (uint32_t)first, (struct cost){0});
}

static bool deserves_context(struct cost line, struct cost function) {
    return line.self > function.self / 100 || line.total > function.total / 100;
}

static void add_file(struct rows *rows, const struct annotated *annotated,
                     const struct annotated_function *function, struct annotated_lines lines) {
    const char *file = lines.items->file;
    const struct source_file *source =
        source_search_find(annotated->sources, function->module, file);
    array_push(
        rows,
        (struct row){.kind = ROW_HEADING, .text = rows_format(rows, "%s", file), .source = source});
    if (!source->found)
        rows_add_missing_source(rows, source);
    struct excerpt excerpt = {rows, source, file, 0};
    uint64_t context_end = 0;
    ARRAY_EACH(line, &lines) {
        uint64_t context = deserves_context(line->cost, function->cost) ? annotated->context : 0;
        add_context(&excerpt, excerpt.next, context_end < line->line ? context_end : line->line);
        add_context(&excerpt, line->line > context ? line->line - context : 1, line->line);
        add_line(&excerpt, line->line, line->cost);
        if (line->line + context + 1 > context_end)
            context_end = line->line + context + 1;
    }
    add_context(&excerpt, excerpt.next, context_end);
}

static void explain_no_lines(struct rows *rows, const struct annotated_function *function) {
    const struct reason_info *reason = reason_info(function->no_lines);
    if (*function->file)
        array_push(rows, (struct row){.kind = ROW_HEADING,
                                      .text = rows_format(rows, "%s", function->file)});
    if (function->no_lines)
        rows_add_remark(rows, rows_format(rows, "no %s (%s): %s; trace-diagnose says what to do",
                                          function->is_named ? "lines" : "names", reason->slug,
                                          reason->sentence));
    else
        rows_add_remark(rows, "no lines: the input or the debug info gives none for this code");
}

void rows_add_source(struct rows *rows, const struct annotated *annotated, size_t index) {
    const struct annotated_function *function = annotated->chosen->items[index];
    for (size_t first = 0; first < function->lines.count;) {
        struct annotated_lines lines = annotation_file_lines(function, first);
        add_file(rows, annotated, function, lines);
        first += lines.count;
    }
    uint64_t rest = function->self_without_line;
    if (!function->lines.count)
        explain_no_lines(rows, function);
    else if (rest)
        array_push(rows, (struct row){.kind = ROW_LINE,
                                      .cost = {rest, rest, function->samples_without_line,
                                               function->samples_without_line, 0},
                                      .label = "?",
                                      .text = "(code that has no line)"});
}
