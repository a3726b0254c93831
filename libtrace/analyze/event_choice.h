// The events that a user asks for by name. Zeroed, it includes all of them.
#pragma once

#include "libtrace/base/text.h"
#include "libtrace/model/trace.h"

struct event_choice {
    // "cycles" means the event of just that name if any input has samples of it, and otherwise also
    // "cycles:u", "cycles/period=9/" and "cpu_core/cycles/".
    struct text_list names;  // not owned
    event_id sum;            // the first that was seen of them, which stands for them all
    ARRAY(bool) has_exact;   // by name: a sample of just that event has been seen
    ARRAY(uint8_t) verdicts; // by event
};

enum event_verdict {
    EVENT_EXCLUDED = 1,
    EVENT_INCLUDED,
    EVENT_UNLESS_EXACT, // a variant: it is excluded if a sample of just that name turns up later
};

void event_choice_deinit(struct event_choice *choice);

// Judges the event of a sample, and notes that it has one.
enum event_verdict event_choice_see(struct event_choice *choice, const struct trace *trace,
                                    event_id event);

// Whether the event is included, by the samples so far.
bool event_choice_includes(const struct event_choice *choice, const struct trace *trace,
                           event_id event);

// Whether the event is left out only because another has just the name that was asked for.
bool event_choice_passes_over(const struct event_choice *choice, const struct trace *trace,
                              event_id event);

// The event under which to count an included one: itself, unless events were asked for by name.
event_id event_choice_sum(struct event_choice *choice, event_id event);

// A name that means no event of the trace, or NULL.
const char *event_choice_absent(const struct event_choice *choice, const struct trace *trace);

// Adds an event's name to a list for a message, which is kept short.
void event_list_add(struct buffer *list, const struct trace *trace, event_id event);
