#include "libtrace/analyze/event_table.h"

void event_table_init(struct event_table *table, struct trace *trace,
                      const struct report_options *options) {
    *table = (struct event_table){.trace = trace, .options = options, .for_each = *options};
    table->for_each.threshold = table->for_each.top = 0;
}

void event_table_deinit(struct event_table *table) {
    ARRAY_EACH(report, &table->reports) {
        report_deinit(*report);
        free(*report);
    }
    array_deinit(&table->reports);
    array_deinit(&table->rows);
    array_deinit(&table->cells);
    array_deinit(&table->by_event);
}

void event_table_add(struct event_table *table, const struct sample *sample) {
    struct report **report = array_at(&table->by_event, sample->event);
    if (!*report) {
        *report = NEW(struct report);
        report_init(*report, table->trace, &table->for_each);
        (*report)->event = sample->event;
        array_push(&table->reports, *report);
    }
    report_add(*report, sample);
}

double event_table_percent(const struct event_table *table, const struct event_table_row *row,
                           size_t report) {
    const struct report_row *cell = &table->cells.items[row->first_cell + report];
    return report_percent(table->reports.items[report],
                          table->options->order == ORDER_TOTAL ? cell->total : cell->self);
}

static int by_event_name(const void *left, const void *right, void *trace) {
    return strcmp(trace_event_name(trace, (*(struct report *const *)left)->event),
                  trace_event_name(trace, (*(struct report *const *)right)->event));
}

static int by_rank(const void *left, const void *right, void *trace) {
    const struct event_table_row *a = left, *b = right;
    return COMPARE(b->rank, a->rank) ?: strcmp(trace_text(trace, a->subject.name), trace_text(trace, b->subject.name))
                                     ?: COMPARE(a->first_cell, b->first_cell);
}

static void merge_rows(struct event_table *table) {
    struct interner subjects = {0};
    size_t columns = table->reports.count;
    for (size_t column = 0; column < columns; column++) {
        const struct report *report = table->reports.items[column];
        ARRAY_EACH(row, &report->rows) {
            const struct subject *subject = &report->subjects.list.items[row->subject];
            size_t index = interner_add(&subjects, subject, sizeof *subject) - 1;
            *array_at(&table->rows, index) = (struct event_table_row){*subject, index * columns, 0};
            array_at(&table->cells, (index + 1) * columns - 1);
            weight_add(&table->cells.items[index * columns + column].self, row->self);
            weight_add(&table->cells.items[index * columns + column].total, row->total);
        }
    }
    interner_deinit(&subjects);
}

void event_table_finish(struct event_table *table) {
    array_sort_with(&table->reports, by_event_name, table->trace);
    ARRAY_EACH(report, &table->reports)
        report_finish(*report, (*report)->event);
    merge_rows(table);
    size_t kept = 0;
    ARRAY_EACH(row, &table->rows) {
        bool is_shown = false;
        for (size_t i = 0; i < table->reports.count; i++) {
            double percent = event_table_percent(table, row, i);
            row->rank = percent > row->rank ? percent : row->rank;
            is_shown |= report_percent(table->reports.items[i],
                                       table->cells.items[row->first_cell + i].total) >=
                        table->options->threshold;
        }
        if (is_shown)
            table->rows.items[kept++] = *row;
    }
    table->rows.count = kept;
    array_sort_with(&table->rows, by_rank, table->trace);
    if (table->options->top && kept > table->options->top)
        table->rows.count = table->options->top;
}
