// What a command says about waiting time: how to get it, and how much of it is in doubt.
#pragma once

#include "libtrace/model/trace.h"

// Zeroed, it has seen nothing.
struct span_notes {
    uint64_t all, without_stack; // nanoseconds
};

// Takes each sample that the command uses.
void span_notes_add(struct span_notes *notes, const struct trace *trace,
                    const struct sample *sample);

// For a command that has used spans.
void span_notes_say(const struct span_notes *notes, const struct trace *trace);

// For one that adds up the samples of this event, if those are the stops of waits that it could
// weigh.
void span_notes_suggest(const struct trace *trace, event_id event);

// Why the input has no event of that name, if it is wait or wall; else NULL.
const char *span_notes_why_absent(const char *event);
