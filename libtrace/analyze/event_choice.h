// The events that a user asks for by name. Zeroed, it includes all of them.
#pragma once

#include "libtrace/base/text.h"
#include "libtrace/model/trace.h"

struct event_choice {
    // "cycles" means the event of just that name if there is one, and otherwise also "cycles:u",
    // "cycles/period=9/" and "cpu_core/cycles/".
    struct text_list names; // not owned
    event_id sum;           // the first that was seen of them, which stands for them all
    ARRAY(uint8_t) verdicts;
};

void event_choice_deinit(struct event_choice *choice);

bool event_choice_includes(struct event_choice *choice, const struct trace *trace, event_id event);

// Whether the event is left out only because another has just the name that was asked for.
bool event_choice_passes_over(struct event_choice *choice, const struct trace *trace,
                              event_id event);

// The event under which to count an included one: itself, unless events were asked for by name.
event_id event_choice_sum(struct event_choice *choice, event_id event);

// A name that means no event of the trace, or NULL.
const char *event_choice_absent(const struct event_choice *choice, const struct trace *trace);

// Adds an event's name to a list for a message, which is kept short.
void event_list_add(struct buffer *list, const struct trace *trace, event_id event);
