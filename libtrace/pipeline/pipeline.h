// The one way that every command gets its samples: from any number of inputs in any format, unwound
// and symbolized. It runs the stages of ARCHITECTURE.md, and alone knows their order and batches.
#pragma once

#include "libtrace/jit/jit.h"
#include "libtrace/pipeline/options.h"

// The options outlive the pipeline. NULL with an error if they name something unusable.
struct pipeline *pipeline_create(struct trace *trace, struct pool *pool,
                                 const struct pipeline_options *options, struct error *error);
void pipeline_destroy(struct pipeline *pipeline);

// Sets the files to read, where "-" is standard input. It may be called again after their end.
void pipeline_start(struct pipeline *pipeline, const char *const *paths, size_t count);

enum pipeline_step {
    PIPELINE_END, // every location has its finding
    PIPELINE_SAMPLE,
    // All that has arrived has been given, so this is the time to flush the output. Only with
    // `names_with_samples`.
    PIPELINE_PAUSE,
    // The same, but ending a stream's block here would make its bytes depend on the pipe's pace.
    PIPELINE_DELAY,
};

// An input that cannot be read, or only in part, leaves a recording with `damage`, and the next one
// is read.
enum pipeline_step pipeline_next(struct pipeline *pipeline, struct sample *sample);

// What is left to unwind of the last sample, or NULL. Only with `writes_stream`.
const struct suspended_unwind *pipeline_suspended(const struct pipeline *pipeline);

// Whether not one of the last pipeline_start's files could be opened as a recording.
bool pipeline_failed(const struct pipeline *pipeline);

// How many samples have been read of an event, and with each stack.
uint64_t pipeline_event_samples(const struct pipeline *pipeline, event_id event);
const uint64_t *pipeline_stack_samples(const struct pipeline *pipeline, size_t *stack_limit);

// For work after the last sample, such as disassembly or a bundle: the files that were found.
struct trace *pipeline_trace(const struct pipeline *pipeline);
struct finder *pipeline_finder(const struct pipeline *pipeline);
struct symbolizer *pipeline_symbolizer(const struct pipeline *pipeline);
const struct cython *pipeline_cython(const struct pipeline *pipeline);
struct jit_names *pipeline_jit_names(const struct pipeline *pipeline);

// Gives a finding to each location that such work has added to the trace.
void pipeline_name_locations(struct pipeline *pipeline);
