// The unwind and commit stages: from a raw sample to a stack in the trace. A fresh sample and a
// resumed one take the same way.
#pragma once

#include "libtrace/pipeline/lookups.h"
#include "libtrace/unwind/unwinder.h"

// `lookups` outlives it.
struct stacks *stacks_create(struct lookups *lookups);
void stacks_destroy(struct stacks *stacks);

struct unwinder *stacks_unwinder(const struct stacks *stacks);

// The raw stack is valid until the next call.
const struct raw_stack *stacks_unwind(struct stacks *stacks, const struct raw_sample *raw);

// Returns the raw sample's sample with a placement. The stack is queued, and its
// place in the queue stands in for it in the sample.
struct sample stacks_add(struct stacks *stacks, const struct raw_sample *raw,
                         const struct raw_stack *stack);

// Adds the queued stacks to the trace, and gives them to the samples, which are all those that
// stacks_add has returned since the last call, or copies of them.
void stacks_commit(struct stacks *stacks, struct sample *samples, size_t count);

// What it takes to resume the raw sample, or NULL if no file would help. Valid
// until the next call, and no longer than that raw sample.
const struct suspended_unwind *stacks_suspend(struct stacks *stacks, const struct raw_sample *raw,
                                              const struct raw_stack *stack);

// A sample of a batch whose walk stopped for lack of a file.
struct unfinished_sample {
    size_t index;                       // in the batch
    struct suspended_unwind *suspended; // NULL once it is finished
    bool untried;                       // it comes from a stream, and has not met this run's files
};

// Resumes the walks, downloading the files that stopped them, until no more files arrive.
void stacks_resume(struct stacks *stacks, struct sample *batch,
                   struct unfinished_sample *unfinished, size_t count);
