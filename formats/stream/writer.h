// Writes a trace stream. Each thing is defined when a sample first needs it, so the bytes depend on
// the samples alone and not on the numbers that the trace happened to give things.
#pragma once

#include <stdio.h>

#include "libtrace/base/pool.h"
#include "libtrace/model/snapshot.h"
#include "libtrace/model/trace.h"

// What the stream says of its recordings.
struct stream_claims {
    bool searched;  // this run looks for files
    bool has_spans; // the spans that they have are passed on
};

// A failure to write shows in ferror(out).
struct stream_writer *stream_writer_create(const struct trace *trace, FILE *out, struct pool *pool,
                                           struct stream_claims claims);

// `suspended` may be NULL.
void stream_writer_add(struct stream_writer *writer, const struct sample *sample,
                       const struct suspended_unwind *suspended);

// Writes out the samples so far, for a reader that waits for them.
void stream_writer_flush(struct stream_writer *writer);

// Writes what is known only at the end, with every recording and event, and frees the writer.
void stream_writer_finish(struct stream_writer *writer);
