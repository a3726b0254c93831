#include "tools/cli/joined.h"

#include "tools/cli/message.h"

void joined_samples_hold(struct joined_samples *joined, const struct sample *sample,
                         const struct suspended_unwind *suspended) {
    struct error error;
    if (!joined->spool.file && !spool_init(&joined->spool, &error))
        fail("%s, or give --no-join-workers", error.message);
    spool_add(&joined->spool, sample, suspended);
}

static void observe_all(struct joined_samples *joined, struct trace *trace) {
    joined->join = worker_join_create(trace);
    spool_rewind(&joined->spool);
    struct sample sample;
    for (const struct suspended_unwind *suspended; spool_next(&joined->spool, &sample, &suspended);)
        worker_join_observe(joined->join, &sample);
    spool_rewind(&joined->spool);
}

bool joined_samples_next(struct joined_samples *joined, struct trace *trace, struct sample *sample,
                         const struct suspended_unwind **suspended) {
    if (!joined->spool.file)
        return false;
    if (!joined->join)
        observe_all(joined, trace);
    if (spool_next(&joined->spool, sample, suspended)) {
        stack_id own = sample->stack;
        worker_join_apply(joined->join, sample);
        // A walk cannot go on from a stack that has been changed.
        *suspended = sample->stack == own ? *suspended : NULL;
        return true;
    }
    struct error error;
    if (!spool_deinit(&joined->spool, &error))
        fail("%s", error.message);
    worker_join_destroy(joined->join);
    *joined = (struct joined_samples){0};
    return false;
}
