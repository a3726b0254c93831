#include <inttypes.h>

#include "formats/annotate/html_page.h"
#include "formats/annotate/rows.h"

struct page {
    const struct annotated *annotated;
    FILE *out;
    struct interner files; // numbered as they appear, to tie instructions to their lines
};

// For the content of an element. Attributes hold only our own numbers.
static void write_text(const struct page *page, const char *text) {
    AUTO_ARRAY struct buffer printable = {0};
    text_add_printable(&printable, text);
    for (const char *at = buffer_text(&printable); *at; at++) {
        const char *entity = *at == '<'   ? "&lt;"
                             : *at == '>' ? "&gt;"
                             : *at == '&' ? "&amp;"
                                          : NULL;
        if (entity)
            fputs(entity, page->out);
        else
            fputc(*at, page->out);
    }
}

static double percent(const struct page *page, uint64_t period) {
    return annotation_percent(page->annotated->annotation, period);
}

static void write_share(const struct page *page, uint64_t period, uint64_t samples) {
    double share = percent(page, period);
    if (samples)
        fprintf(page->out, "<td title='%" PRIu64 " %s'>%s%.2f%%", samples,
                page->annotated->annotation->unit, share < LEAST_PERCENT ? "&lt;" : "",
                share < LEAST_PERCENT ? 0.01 : share);
    else
        fputs("<td>", page->out);
}

static void write_counted(struct page *page, const struct row *row, unsigned heat) {
    fputs("<tr", page->out);
    if (heat)
        fprintf(page->out, " class=heat%u data-total=%" PRIu64, heat, row->cost.total);
    if (row->file)
        fprintf(page->out, " data-line=%u-%u",
                interner_add(&page->files, row->file, strlen(row->file)), row->line);
    fputs(">", page->out);
    write_share(page, row->cost.self, row->cost.self_samples);
    write_share(page, row->cost.total, row->cost.total_samples);
    fprintf(page->out, "<td>%s<td>", row->label);
}

static void write_row(struct page *page, const struct row *row,
                      const struct annotated_function *function) {
    static const char *const starts[] = {
        [ROW_HEADING] = "<tr><th>self<th>total<th colspan=2>",
        [ROW_REMARK] = "<tr class=remark><td colspan=4>",
        [ROW_GAP] = "<tr class=gap><td><td><td>&vellip;<td>",
        [ROW_ORIGIN] = "<tr class=origin><td><td><td colspan=2>",
    };
    if (row->kind == ROW_LINE || row->kind == ROW_INSTRUCTION)
        write_counted(page, row, row_heat(row, function));
    else
        fputs(starts[row->kind], page->out);
    if (row->kind == ROW_ORIGIN) {
        write_text(page, row->label);
        fputs("  ", page->out);
    }
    write_text(page, row->text ?: "");
    if (row->source && row->source->doubt)
        fprintf(page->out, "<tr class='remark warning'><td colspan=4>This %s.",
                source_doubt_text(row->source->doubt));
    fputs("</tr>\n", page->out);
}

static void write_pane(struct page *page, size_t index, bool of_source) {
    struct rows rows = {0};
    (of_source ? rows_add_source : rows_add_instructions)(&rows, page->annotated, index);
    fprintf(page->out, "<div class=%s><table>\n", of_source ? "source" : "assembly");
    ARRAY_EACH(row, &rows)
        write_row(page, row, page->annotated->chosen->items[index]);
    fputs("</table></div>\n", page->out);
    rows_deinit(&rows);
}

static void write_function(struct page *page, size_t index) {
    const struct annotated_function *function = page->annotated->chosen->items[index];
    struct cost cost = function->cost;
    fprintf(page->out, "<section id=f%zu><h2>", index + 1);
    write_text(page, function->name);
    fprintf(page->out, "</h2><p>%s", function->is_inlined ? "inlined, " : "");
    write_text(page, function->module_name);
    fprintf(page->out,
            ": self %.2f%% (%" PRIu64 "), total %.2f%% (%" PRIu64 ")</p>\n<div class=panes>\n",
            percent(page, cost.self), cost.self_samples, percent(page, cost.total),
            cost.total_samples);
    write_pane(page, index, true);
    write_pane(page, index, false);
    fputs("</div></section>\n", page->out);
}

static void write_function_list(const struct page *page) {
    const struct chosen_functions *chosen = page->annotated->chosen;
    fprintf(page->out, "<nav><h1>Functions by self</h1><p>%" PRIu64 " %s%s",
            page->annotated->annotation->samples, page->annotated->annotation->unit,
            *page->annotated->annotation->event ? " of " : "");
    write_text(page, page->annotated->annotation->event);
    fputs("</p>\n", page->out);
    for (size_t i = 0; i < chosen->count; i++) {
        fprintf(page->out, "<a href='#f%zu'><b>%.2f%%</b>", i + 1,
                percent(page, chosen->items[i]->cost.self));
        write_text(page, chosen->items[i]->name);
        fputs(" <small>", page->out);
        write_text(page, chosen->items[i]->module_name);
        fputs("</small></a>\n", page->out);
    }
    if (chosen->left_out)
        fprintf(page->out, "<p>and %zu more</p>", chosen->left_out);
    fputs("</nav>\n", page->out);
}

void annotated_write_html(const struct annotated *annotated, FILE *out) {
    struct page page = {.annotated = annotated, .out = out};
    fputs(html_page_start, out);
    write_text(&page, annotated->chosen->count ? annotated->chosen->items[0]->name : "No samples");
    fputs(" - trace-annotate</title>\n", out);
    write_function_list(&page);
    fputs("<main>\n", out);
    for (size_t i = 0; i < annotated->chosen->count; i++)
        write_function(&page, i);
    fputs(html_page_end, out);
    interner_deinit(&page.files);
}
