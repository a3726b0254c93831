// The hotspot table and the call tree.
#pragma once

#include "libtrace/analyze/paths.h"
#include "libtrace/analyze/subjects.h"
#include "libtrace/base/pattern.h"

// The first two are the choices of --sort. The default is by self, but by total where waits end in
// their marks, which have all of the self.
enum report_order { ORDER_SELF, ORDER_TOTAL, ORDER_DEFAULT };

struct report_options {
    struct view_options view;
    unsigned by;                     // an enum subject_kind
    unsigned order;                  // an enum report_order; a tree is always by total
    const char *label;               // see struct subjects
    const char *weight;              // the field that the periods are of, or NULL
    struct pattern callers, callees; // at most one, and only for the subjects of frames
    bool tree;
    bool by_name_alone; // see struct subjects
    double threshold;   // rows with a smaller total, in percent, are left out
    unsigned top;       // 0 for all rows
};

struct report_row {
    uint32_t subject;
    uint32_t depth; // in a tree
    struct weight self, total;
};

// Nanoseconds.
struct states {
    uint64_t running, blocked, preempted, lost;
};

struct report {
    // After report_finish.
    ARRAY(struct report_row) rows;
    struct subjects subjects;
    event_id event;
    struct weight all;
    struct weight matched; // of the samples in a function that `callers` or `callees` matches
    struct weight hidden;  // of those that have no frame left when native code is hidden
    bool is_of_spans;
    ARRAY(struct states) states; // then, by the subject of a sample

    const struct report_options *options;
    struct profile profile;
    struct view view;
};

// Whichever of `callers` and `callees` was given; its text is NULL if neither was.
const struct pattern *report_pattern(const struct report_options *options);

// The options outlive the report.
void report_init(struct report *report, struct trace *trace, const struct report_options *options);
void report_deinit(struct report *report);

void report_add(struct report *report, const struct sample *sample);

// Makes the rows of one event, once the trace is symbolized.
void report_finish(struct report *report, event_id event);

// A weight's share of the event's period.
double report_percent(const struct report *report, struct weight weight);
