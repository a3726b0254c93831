// The samples under --join-workers. A worker's caller is found by names and by samples that may
// come later, so all are held in a temporary file until the input ends.
#pragma once

#include "formats/spool.h"
#include "libtrace/analyze/worker_join.h"

// Zeroed, it holds nothing.
struct joined_samples {
    struct spool spool;
    struct worker_join *join; // while they are given out
};

void joined_samples_hold(struct joined_samples *joined, const struct sample *sample,
                         const struct suspended_unwind *suspended);

// Gives them back in order, once the trace is symbolized. False when it holds no more.
bool joined_samples_next(struct joined_samples *joined, struct trace *trace, struct sample *sample,
                         const struct suspended_unwind **suspended);
