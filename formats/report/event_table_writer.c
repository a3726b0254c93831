#include "formats/report/event_table_writer.h"

#include <inttypes.h>

#include "formats/json/json.h"
#include "formats/report/fit.h"
#include "formats/report/report_writer.h"
#include "libtrace/base/text.h"

static const char *event_of(const struct event_table *table, size_t column) {
    return trace_event_name(table->trace, table->reports.items[column]->event);
}

static void write_text(const struct event_table *table, FILE *out) {
    AUTO_ARRAY struct buffer line = {0};
    AUTO_ARRAY struct buffer title = {0};
    AUTO_ARRAY ARRAY(int) widths = {0};
    for (size_t i = 0; i < table->reports.count; i++) {
        title.count = 0;
        text_add_printable(&title, event_of(table, i));
        array_push(&widths,
                   title.count > strlen("100.00%") ? (int)title.count : (int)strlen("100.00%"));
        fprintf(out, "%s%" PRIu64 " samples of %s", i ? ", " : "",
                table->reports.items[i]->all.samples, buffer_text(&title));
        buffer_format(&line, "%*s  ", widths.items[i], buffer_text(&title));
    }
    fprintf(out, "%s\nEach column is a share of one event, %s callees.\n\n",
            table->reports.count ? "" : "0 samples",
            table->options->order == ORDER_TOTAL ? "with" : "without");
    buffer_add_text(&line, report_kind_title(table->options->by));
    table_write_line(&line, out);
    ARRAY_EACH(row, &table->rows) {
        for (size_t i = 0; i < widths.count; i++)
            buffer_format(&line, "%*.2f%%  ", widths.items[i] - 1,
                          event_table_percent(table, row, i));
        bool by_path = table->options->by == BY_MODULE && row->subject.module;
        fit_add_name(&line,
                     trace_text(table->trace, by_path ? row->subject.module : row->subject.name), 0,
                     table->options->view.columns);
        table_write_line(&line, out);
    }
}

static void write_tsv(const struct event_table *table, FILE *out) {
    static const char *const amounts[] = {"self", "total", "self_period", "total_period"};
    AUTO_ARRAY struct buffer line = {0};
    buffer_add_text(&line, "rank\tname\tmodule\thost");
    for (size_t i = 0; i < table->reports.count * LENGTH(amounts); i++) {
        AUTO_FREE char *title = allocate_format("%s:%s", amounts[i % LENGTH(amounts)],
                                                event_of(table, i / LENGTH(amounts)));
        table_add_cell(&line, title);
    }
    table_write_line(&line, out);
    ARRAY_EACH(row, &table->rows) {
        const string_id texts[] = {row->subject.name, row->subject.module, row->subject.host};
        buffer_add_decimal(&line, (uint64_t)(row - table->rows.items) + 1);
        for (size_t i = 0; i < LENGTH(texts); i++)
            table_add_cell(&line, trace_text(table->trace, texts[i]));
        for (size_t i = 0; i < table->reports.count; i++) {
            const struct report_row *cell = &table->cells.items[row->first_cell + i];
            buffer_format(&line, "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64,
                          cell->self.samples, cell->total.samples, cell->self.period,
                          cell->total.period);
        }
        table_write_line(&line, out);
    }
}

static void write_json(const struct event_table *table, FILE *out) {
    json_t *events = allocated(json_array()), *rows = allocated(json_array());
    for (size_t i = 0; i < table->reports.count; i++)
        json_append(events, json_pack("{s:o,s:o,s:o}", "event", json_text(event_of(table, i)),
                                      "samples", json_count(table->reports.items[i]->all.samples),
                                      "period", json_count(table->reports.items[i]->all.period)));
    ARRAY_EACH(row, &table->rows) {
        json_t *object = report_subject_object(table->trace, &row->subject),
               *cells = allocated(json_array());
        for (size_t i = 0; i < table->reports.count; i++) {
            json_t *cell = allocated(json_object());
            report_put_amounts(cell, table->reports.items[i],
                               &table->cells.items[row->first_cell + i]);
            json_append(cells, cell);
        }
        json_put(object, "events", cells);
        json_append(rows, object);
    }
    json_write(allocated(json_pack("{s:o,s:o}", "events", events, "rows", rows)), out);
}

void event_table_write(const struct event_table *table, enum report_format format, FILE *out) {
    static void (*const writers[])(const struct event_table *, FILE *) = {
        [REPORT_TEXT] = write_text, [REPORT_TSV] = write_tsv, [REPORT_JSON] = write_json};
    writers[format](table, out);
}
