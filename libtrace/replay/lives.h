// Follows each thread on and off the CPU, and cuts its life into spans (model/span.h). It holds one
// stack for each thread, and gives a span as soon as that has ended.
#pragma once

#include "libtrace/replay/replay.h"

struct span_receiver {
    void *context;
    // NULL if only the recording's `lived` and `ran` are wanted. `suspended` may be NULL.
    void (*receive)(void *context, const struct sample *span,
                    const struct suspended_unwind *suspended);
};

struct lives *lives_create(struct trace *trace, struct replay *replay,
                           struct span_receiver receiver);
void lives_destroy(struct lives *lives);

// Takes every record that replay_apply does, before that does.
void lives_apply(struct lives *lives, const struct record *record);

// Whether a RECORD_SAMPLE is to go to lives_add_sample.
bool lives_want_sample(const struct lives *lives, const struct record *record);

// `sample` is what became of the record, with its stack committed.
void lives_add_sample(struct lives *lives, const struct record *record, struct sample sample,
                      const struct suspended_unwind *suspended);
