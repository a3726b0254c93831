// Picks samples by their thread, CPU, mode, labels, fields and time.
#pragma once

#include "libtrace/analyze/time_window.h"
#include "libtrace/base/error.h"
#include "libtrace/base/text.h"
#include "libtrace/model/trace.h"

// A sample must meet each condition that is given, and any one of the values in a list.
struct selection_options {
    struct text_list pids, tids, cpus; // each like "1,4-7"
    struct text_list comms;            // names or globs
    struct text_list labels;           // KEY=VALUE; a sample must match one for each KEY
    struct text_list fields;           // NAME=VALUE, likewise
    const char *time;                  // see time_window.h
    bool user, kernel;
};

struct number_range {
    uint64_t first, last;
};

typedef ARRAY(struct number_range) number_ranges;

struct selection {
    const struct selection_options *options;
    number_ranges pids, tids, cpus;
    struct time_window window;
    ARRAY(uint8_t) thread_verdicts;
    ARRAY(string_id) field_names;
    struct buffer text;
    bool has_dropped_sums; // of waits, for lack of a time
};

// The options outlive the selection. False if one cannot be parsed.
bool selection_init(struct selection *selection, const struct selection_options *options,
                    struct error *error);
void selection_deinit(struct selection *selection);

// Every sample goes through this before selection_apply, and once selection_needs_end, all the rest
// do before any more. False if the sample lacks something that the selection goes by.
bool selection_observe(struct selection *selection, const struct trace *trace,
                       const struct sample *sample, struct error *error);
bool selection_needs_end(const struct selection *selection);

// Whether the sample is picked. A span is cut to the part that is.
bool selection_apply(struct selection *selection, struct trace *trace, struct sample *sample);
