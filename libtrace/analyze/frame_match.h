// Matches a frame as any view may show it, so that a name can be copied from one command to the
// next.
#pragma once

#include "libtrace/base/pattern.h"
#include "libtrace/model/trace.h"

// Whether the pattern matches the name, or is the very text of it.
bool name_is_matched(const struct pattern *pattern, const char *name);

// The same for "run (utils.py)" with any length of path, and, if the pattern has a colon, for
// "run (utils.py:12)". `line` may be 0.
bool name_with_place_is_matched(const struct pattern *pattern, const char *function,
                                const char *file, uint32_t line, enum frame_kind kind);

// The same for a frame, with and without its place. `frame` is NULL for a location that has none.
bool frame_is_matched(const struct pattern *pattern, const struct trace *trace,
                      location_id location, const struct frame *frame);
