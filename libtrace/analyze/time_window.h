// The time that trace-filter --time keeps, in each recording.
#pragma once

#include "libtrace/model/trace.h"

struct time_bound {
    long double amount;
    enum { BOUND_ABSENT, BOUND_SECONDS, BOUND_PERCENT, BOUND_NANOSECONDS } unit;
    size_t decimals;
};

struct time_window {
    struct time_bound from, to;
    bool has_comma; // as in perf's own --time, whose bounds are timestamps
    bool needs_end; // what the bounds mean depends on a recording's length
    ARRAY(struct timelines) recordings;
};

// False if the text is not FROM-TO or FROM,TO.
bool time_window_init(struct time_window *window, const char *text);
void time_window_deinit(struct time_window *window);

// Each sample goes through the first before the second, and once `needs_end` is set, all the rest
// do before any more. They must have times.
void time_window_observe(struct time_window *window, const struct trace *trace,
                         const struct sample *sample);

// Whether any of the sample is inside. A span is cut to that part, and its recording's spans then
// start where the window does.
bool time_window_clip(struct time_window *window, struct trace *trace, struct sample *sample);
