// Picks samples by their thread, CPU, mode, labels and time.
#pragma once

#include "libtrace/base/error.h"
#include "libtrace/base/text.h"
#include "libtrace/model/trace.h"

// A sample must meet each condition that is given, and any one of the values in a list.
struct selection_options {
    struct text_list pids, tids, cpus; // each like "1,4-7"
    struct text_list comms;            // names or globs
    struct text_list labels;           // KEY=VALUE; a sample must match one for each KEY
    const char *time;                  // FROM-TO, each in seconds or percent, or left out
    bool user, kernel;
};

struct number_range {
    uint64_t first, last;
};

typedef ARRAY(struct number_range) number_ranges;

struct time_bound {
    double amount;
    bool in_percent;
};

struct selection {
    const struct selection_options *options;
    number_ranges pids, tids, cpus;
    struct time_bound from, to;
    ARRAY(uint8_t) thread_verdicts;
    ARRAY(struct time_span) spans; // by recording
};

// The options outlive the selection. False if one cannot be parsed.
bool selection_init(struct selection *selection, const struct selection_options *options,
                    struct error *error);
void selection_deinit(struct selection *selection);

// Every sample goes through this before selection_includes, and all of them do before the first if
// selection_needs_end. False if the sample lacks something that the selection goes by.
bool selection_observe(struct selection *selection, const struct trace *trace,
                       const struct sample *sample, struct error *error);
bool selection_needs_end(const struct selection *selection);

bool selection_includes(struct selection *selection, const struct trace *trace,
                        const struct sample *sample);
