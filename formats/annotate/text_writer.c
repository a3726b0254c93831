#include <inttypes.h>

#include "formats/annotate/rows.h"
#include "formats/report/fit.h"

enum { SHARES_WIDTH = 15 };

static const char bold[] = "\033[1m", faint[] = "\033[2m", plain[] = "\033[m";

static void add_share(const struct annotation *annotation, uint64_t period, struct buffer *line) {
    double percent = annotation_percent(annotation, period);
    if (percent >= LEAST_PERCENT)
        buffer_format(line, "%6.2f%%", percent);
    else
        buffer_format(line, "%7s", period ? "<0.01%" : "");
}

static const char *style_of(const struct row *row, const struct annotated_function *function) {
    static const char *const heats[HOTTEST + 1] = {"", "", "\033[33m", "\033[31m", "\033[1;31m"};
    if (row->kind == ROW_LINE || row->kind == ROW_INSTRUCTION)
        return heats[row_heat(row, function)];
    return row->kind == ROW_ORIGIN ? "\033[36m" : row->kind == ROW_GAP ? faint : "";
}

static void write_row(const struct annotation *annotation, const struct row *row, int label_width,
                      FILE *out) {
    AUTO_ARRAY struct buffer line = {0};
    const char *space = row->text && *row->text ? "  " : "";
    if (row->kind == ROW_HEADING) {
        buffer_format(&line, "%7s %7s  %s", "self", "total", row->text);
    } else if (row->kind == ROW_REMARK) {
        buffer_format(&line, "%*s  %s", SHARES_WIDTH, "", row->text);
    } else if (row->kind == ROW_GAP) {
        buffer_format(&line, "%*s  %*s", SHARES_WIDTH, "", label_width, "...");
    } else if (row->kind == ROW_ORIGIN) {
        buffer_format(&line, "%*s  %s%s%s", SHARES_WIDTH, "", row->label, space, row->text);
    } else {
        add_share(annotation, row->cost.self, &line);
        buffer_add_text(&line, " ");
        add_share(annotation, row->cost.total, &line);
        buffer_format(&line, "  %*s%s%s", label_width, row->label, space, row->text);
    }
    fit_cut(&line, annotation->view.options.columns);
    fputs(buffer_text(&line), out);
}

static void write_title(const struct annotated *annotated,
                        const struct annotated_function *function, struct rows *rows, FILE *out) {
    const struct annotation *annotation = annotated->annotation;
    struct cost cost = function->cost;
    AUTO_ARRAY struct buffer name = {0};
    AUTO_FREE char *rest = allocate_format(
        " (%s%s): self %.2f%% (%" PRIu64 "), total %.2f%% (%" PRIu64 ")",
        function->is_inlined ? "inlined, " : "", rows_format(rows, "%s", function->module_name),
        annotation_percent(annotation, cost.self), cost.self_samples,
        annotation_percent(annotation, cost.total), cost.total_samples);
    fit_add_name(&name, function->name, strlen(rest), annotation->view.options.columns);
    fprintf(out, "\n%s%s%s%s\n", annotated->colour ? bold : "", buffer_text(&name),
            annotated->colour ? plain : "", rest);
}

static void write_function(const struct annotated *annotated, size_t index, FILE *out) {
    const struct annotated_function *function = annotated->chosen->items[index];
    struct rows rows = {0};
    if (annotated->listing)
        rows_add_instructions(&rows, annotated, index);
    if (rows.count <= 1) // at most the reason why there are no instructions
        rows_add_source(&rows, annotated, index);
    write_title(annotated, function, &rows, out);
    size_t label_width = 4;
    ARRAY_EACH(row, &rows) {
        size_t indent = row->kind == ROW_INSTRUCTION ? 2 : 0;
        if (row->label && row->kind != ROW_ORIGIN && strlen(row->label) + indent > label_width)
            label_width = strlen(row->label) + indent;
    }
    ARRAY_EACH(row, &rows) {
        const char *style = annotated->colour ? style_of(row, function) : "";
        fputs(style, out);
        write_row(annotated->annotation, row, (int)label_width, out);
        fprintf(out, "%s\n", *style ? plain : "");
    }
    rows_deinit(&rows);
}

void annotated_write_text(const struct annotated *annotated, FILE *out) {
    const struct annotation *annotation = annotated->annotation;
    if (!annotation->samples)
        return;
    AUTO_ARRAY struct buffer event = {0};
    if (strcmp(annotation->event, "samples") != 0)
        text_add_printable(&event, annotation->event);
    fprintf(out, "%" PRIu64 " %s%s%s; each share is of all of them\n", annotation->samples,
            annotation->unit, event.count ? " of " : "", buffer_text(&event));
    for (size_t i = 0; i < annotated->chosen->count; i++)
        write_function(annotated, i, out);
    size_t left_out = annotated->chosen->left_out;
    if (left_out)
        fprintf(out, "\n%zu more function%s; --top 0 shows all\n", left_out, plural(left_out));
}
