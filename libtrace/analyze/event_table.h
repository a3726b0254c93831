// A report of several events at once: the rows of their own reports, side by side.
#pragma once

#include "libtrace/analyze/report.h"

struct event_table_row {
    struct subject subject;
    size_t first_cell; // one follows for each report
    double rank;       // its largest share of any event
};

struct event_table {
    // After event_table_finish.
    ARRAY(struct report *) reports; // of the events that have samples
    ARRAY(struct event_table_row) rows;
    ARRAY(struct report_row) cells;

    struct trace *trace;
    const struct report_options *options;
    struct report_options for_each; // which leave out no row
    ARRAY(struct report *) by_event;
};

// The options outlive it, and ask for no tree, callers or callees. It stays in place.
void event_table_init(struct event_table *table, struct trace *trace,
                      const struct report_options *options);
void event_table_deinit(struct event_table *table);

void event_table_add(struct event_table *table, const struct sample *sample);
void event_table_finish(struct event_table *table);

// The share that the table shows: of self, or of the total if it is sorted by that.
double event_table_percent(const struct event_table *table, const struct event_table_row *row,
                           size_t report);
