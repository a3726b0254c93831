// Puts the samples of a pool's workers under the callers that gave them the work, by the estimate
// that trace-unwinding(7) describes. The trace must be symbolized.
#pragma once

#include "libtrace/model/trace.h"

struct worker_join *worker_join_create(struct trace *trace);
void worker_join_destroy(struct worker_join *join);

// All samples go through this, in any order, before the first goes through worker_join_apply.
void worker_join_observe(struct worker_join *join, const struct sample *sample);

// Gives a worker's sample its new stack. Any other stays as it is, and so does one without a time.
void worker_join_apply(struct worker_join *join, struct sample *sample);
