// A tracepoint's arguments as perf script prints them, which libtraceevent works out from its
// format.
#pragma once

#include "libtrace/base/listener.h"
#include "libtrace/model/trace.h"

// The samples outlive it, and none of them changes.
struct tracepoint_texts *tracepoint_texts_create(const struct trace *trace,
                                                 const struct sample *samples, size_t count,
                                                 const struct listener *listener);
void tracepoint_texts_destroy(struct tracepoint_texts *texts);

// Adds the printable text of the next sample, if that is of a tracepoint. Where the library is not
// installed, or fails on a format, it is NAME=VALUE for each field, and the listener is told.
void tracepoint_texts_add_next(struct tracepoint_texts *texts, struct buffer *out);
