// The check that a field which the user named exists.
#pragma once

#include "libtrace/analyze/event_choice.h"

// Fails the tool, with a list of those that do, unless a chosen event has the field. `name` may go
// on with "=VALUE".
void known_fields_check(struct trace *trace, const struct event_choice *events, const char *name,
                        bool as_number);
