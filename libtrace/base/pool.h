// Worker threads. With one thread in all there are no workers, and a task runs when it is awaited.
#pragma once

#include <stdbool.h>

// The owner sets the first three, zeroes the rest, and keeps the task in place until it has
// been awaited or cancelled.
struct task {
    void (*run)(void *argument);
    void *argument;
    bool is_leaf; // it waits for no task, so a thread may run it while it waits inside another
    struct task *previous, *next;
    enum { TASK_IDLE, TASK_QUEUED, TASK_RUNNING, TASK_DONE } state;
};

enum { MOST_THREADS = 256 }; // that a user may ask for

// `threads` counts the caller's own; 0 means one for each usable CPU.
struct pool *pool_create(unsigned threads);
void pool_destroy(struct pool *pool);

unsigned pool_threads(const struct pool *pool);

// Queues a task that is idle or done. Any thread may submit.
void pool_submit(struct pool *pool, struct task *task);

// Returns when the task is done. One that has not started, or was never submitted, runs here.
// While another thread runs it, this one runs queued tasks, so hold no lock that they may take.
void pool_await(struct pool *pool, struct task *task);

// Takes the task off the queue, or waits for it if it is running.
void pool_cancel(struct pool *pool, struct task *task);
