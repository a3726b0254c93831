// One round of samples fills while followers of the unwinder walk the round before it. Between
// rounds the unwinder itself walks those samples that led to code which it had not met.
#include "libtrace/pipeline/unwind_queue.h"

#include <stdatomic.h>

enum { ROUND_SIZE = 512, SLICE_SIZE = 16, MOST_HELPERS = ROUND_SIZE / SLICE_SIZE / 2 };

// Room for this many frames is made at once, since threads that grow one array contend in malloc.
enum { USUAL_DEPTH = 64 };

struct job {
    struct raw_sample raw;
    struct snapshot snapshot;
    ARRAY(struct event_period) periods;
    struct buffer bytes; // what the raw sample points to
    struct raw_stack stack;
    bool is_unwound;
};

struct round {
    struct job jobs[ROUND_SIZE];
    size_t count;
    struct arena arena; // holds payloads
};

struct helper {
    struct task task;
    struct unwind_queue *queue;
    struct unwinder *follower;
};

struct unwind_queue {
    struct unwinder *unwinder;
    struct pool *pool;
    struct unwound_receiver receiver;
    struct round rounds[2], *filling, *running;
    ARRAY(struct helper) helpers; // none with one thread. The first runs on the caller's
    atomic_size_t taken;
};

static void unwind_slices(void *argument) {
    struct helper *helper = argument;
    struct round *round = helper->queue->running;
    helper->follower = unwinder_follow(helper->follower, helper->queue->unwinder);
    for (size_t i; (i = atomic_fetch_add(&helper->queue->taken, SLICE_SIZE)) < round->count;)
        for (size_t end = i + SLICE_SIZE; i < end && i < round->count; i++)
            round->jobs[i].is_unwound =
                unwinder_try(helper->follower, &round->jobs[i].raw, &round->jobs[i].stack);
}

struct unwind_queue *unwind_queue_create(struct unwinder *unwinder, struct pool *pool,
                                         struct unwound_receiver receiver) {
    struct unwind_queue *queue = NEW(struct unwind_queue);
    queue->unwinder = unwinder;
    queue->pool = pool;
    queue->receiver = receiver;
    queue->filling = &queue->rounds[0];
    queue->running = &queue->rounds[1];
    for (unsigned i = 0; pool_threads(pool) > 1 && i < pool_threads(pool) && i < MOST_HELPERS; i++)
        array_push(&queue->helpers, (struct helper){.queue = queue});
    return queue;
}

static void release(struct round *round) {
    for (size_t i = 0; i < round->count; i++)
        raw_sample_deinit(&round->jobs[i].raw);
    arena_deinit(&round->arena);
    round->count = 0;
}

void unwind_queue_destroy(struct unwind_queue *queue) {
    ARRAY_EACH(helper, &queue->helpers) {
        pool_cancel(queue->pool, &helper->task);
        free(helper->follower);
    }
    for (struct round *round = queue->rounds; round < queue->rounds + LENGTH(queue->rounds);
         round++) {
        release(round);
        for (struct job *job = round->jobs; job < round->jobs + ROUND_SIZE && job->periods.items;
             job++) {
            array_deinit(&job->periods);
            array_deinit(&job->bytes);
            raw_stack_deinit(&job->stack);
        }
    }
    array_deinit(&queue->helpers);
    free(queue);
}

static void start_round(struct unwind_queue *queue) {
    queue->taken = 0;
    for (size_t i = 0; i < queue->helpers.count && queue->running->count; i++) {
        struct helper *helper = &queue->helpers.items[i];
        helper->task = (struct task){.run = unwind_slices, .argument = helper};
        if (i)
            pool_submit(queue->pool, &helper->task);
    }
}

static void finish_round(struct unwind_queue *queue) {
    struct round *round = queue->running;
    if (queue->helpers.count && round->count)
        pool_await(queue->pool, &queue->helpers.items[0].task);
    for (size_t i = 1; i < queue->helpers.count; i++)
        pool_cancel(queue->pool, &queue->helpers.items[i].task);
    for (struct job *job = round->jobs; job < round->jobs + round->count; job++)
        if (!job->is_unwound)
            unwinder_run(queue->unwinder, &job->raw, NULL, &job->stack);
}

static void turn(struct unwind_queue *queue) {
    struct round *done = queue->running;
    finish_round(queue);
    queue->running = queue->filling;
    queue->filling = done;
    start_round(queue);
    for (const struct job *job = done->jobs; job < done->jobs + done->count; job++)
        queue->receiver.receive(queue->receiver.context, &job->raw, &job->stack, job->periods.items,
                                job->periods.count);
    release(done);
}

// There is room, so earlier copies do not move.
static const void *keep(struct job *job, const void *bytes, size_t size) {
    const void *copy = size ? job->bytes.items + job->bytes.count : bytes;
    buffer_add(&job->bytes, bytes, size);
    return copy;
}

static void keep_stack(struct job *job, struct cursor lasting) {
    struct recorded_stack *stack = &job->raw.stack;
    const struct snapshot *snapshot = stack->snapshot;
    size_t copied = snapshot && (uintptr_t)snapshot->stack - (uintptr_t)lasting.at >= lasting.left
                        ? snapshot->stack_size
                        : 0;
    size_t call_sites = stack->call_site_count * sizeof *stack->call_sites;
    job->bytes.count = 0;
    array_reserve(&job->bytes,
                  call_sites + stack->kernel.callers.left + stack->user.callers.left + copied);
    stack->call_sites = keep(job, stack->call_sites, call_sites);
    stack->kernel.callers.at = keep(job, stack->kernel.callers.at, stack->kernel.callers.left);
    stack->user.callers.at = keep(job, stack->user.callers.at, stack->user.callers.left);
    stack->guest.callers = (struct cursor){0};
    if (!snapshot)
        return;
    job->snapshot = *snapshot;
    job->snapshot.stack = keep(job, snapshot->stack, copied);
    stack->snapshot = &job->snapshot;
}

void unwind_queue_add(struct unwind_queue *queue, const struct raw_sample *raw,
                      const struct recorded_sample *recorded, struct cursor lasting) {
    struct round *round = queue->filling;
    struct job *job = &round->jobs[round->count++];
    job->raw = *raw;
    job->is_unwound = false;
    array_reserve(&job->stack.places, USUAL_DEPTH);
    keep_stack(job, lasting);
    job->periods.count = 0;
    for (size_t i = 0; i < recorded->period_count; i++)
        array_push(&job->periods, recorded->periods[i]);
    if (raw->sample.payload)
        job->raw.sample.payload = payload_copy(raw->sample.payload, &round->arena);
    if (round->count == ROUND_SIZE)
        turn(queue);
}

void unwind_queue_drain(struct unwind_queue *queue) {
    while (queue->filling->count || queue->running->count)
        turn(queue);
}
