// Unwinds samples on all cores while the next ones are read. They come out in the order in which
// they went in, and the unwinder learns the same in the same order, whatever the number of threads.
#pragma once

#include "libtrace/base/pool.h"
#include "libtrace/unwind/unwinder.h"

struct unwound_receiver {
    void *context;
    void (*receive)(void *context, const struct raw_sample *raw, const struct raw_stack *stack,
                    const struct event_period *periods, size_t period_count);
};

// Unless the queue is empty, other threads read the unwinder, so nothing else may run it.
struct unwind_queue *unwind_queue_create(struct unwinder *unwinder, struct pool *pool,
                                         struct unwound_receiver receiver);
void unwind_queue_destroy(struct unwind_queue *queue);

// Takes the raw sample over, and copies what it needs of the record, except bytes that lie in
// `lasting`. It may give earlier samples to the receiver.
void unwind_queue_add(struct unwind_queue *queue, const struct raw_sample *raw,
                      const struct recorded_sample *recorded, struct cursor lasting);

// Gives the receiver all that is left.
void unwind_queue_drain(struct unwind_queue *queue);
