// Finds the processes that ran CPython and have no Python frames. Zeroed, it is empty.
#pragma once

#include "libtrace/analyze/profile.h"

struct python_process {
    event_id event;
    module_id interpreter;
    thread_id thread; // the first that was sampled
    uint64_t samples; // with the interpreter in their stack
    bool has_frames;  // after python_gaps_finish: it has some, or was set up to write them
};

struct python_gaps {
    ARRAY(struct python_process) processes; // in the order of their first samples

    struct interner keys;
    ARRAY(module_id) interpreter_by_stack; // + 1
    ARRAY(uint8_t) module_verdicts;
};

void python_gaps_deinit(struct python_gaps *gaps);
void python_gaps_add(struct python_gaps *gaps, const struct trace *trace,
                     const struct sample *sample);

// Needs the trace symbolized. The profile is of the same samples.
void python_gaps_finish(struct python_gaps *gaps, const struct trace *trace,
                        const struct profile *profile);
