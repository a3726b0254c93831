#include "libtrace/base/pool.h"

#include <pthread.h>
#include <sched.h>

#include "libtrace/base/array.h"

// Login nodes have hundreds of CPUs, which are not ours alone, and the work does not split so far.
enum { MOST_DEFAULT_THREADS = 16 };

struct pool {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct task queue; // the head of a ring
    ARRAY(pthread_t) workers;
    unsigned threads, idle_workers;
    bool stopping;
};

// Tasks under way on this thread. One that is inside a task helps out only with leaves while it
// waits: any other might wait for the first.
static _Thread_local unsigned tasks_under_way;

static void unqueue(struct task *task) {
    task->previous->next = task->next;
    task->next->previous = task->previous;
    task->state = TASK_IDLE;
}

// Called with the lock held, which it gives up meanwhile.
static void run(struct pool *pool, struct task *task) {
    if (task->state == TASK_QUEUED)
        unqueue(task);
    task->state = TASK_RUNNING;
    pthread_mutex_unlock(&pool->lock);
    tasks_under_way++;
    task->run(task->argument);
    tasks_under_way--;
    pthread_mutex_lock(&pool->lock);
    task->state = TASK_DONE;
    pthread_cond_broadcast(&pool->changed);
}

static void *work(void *argument) {
    struct pool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    while (!pool->stopping) {
        if (pool->queue.next != &pool->queue) {
            run(pool, pool->queue.next);
        } else {
            pool->idle_workers++;
            pthread_cond_wait(&pool->changed, &pool->lock);
            pool->idle_workers--;
        }
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

static unsigned default_threads(void) {
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof cpus, &cpus) != 0 || CPU_COUNT(&cpus) > MOST_DEFAULT_THREADS)
        return MOST_DEFAULT_THREADS;
    return (unsigned)CPU_COUNT(&cpus);
}

struct pool *pool_create(unsigned threads) {
    struct pool *pool = NEW(struct pool);
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->changed, NULL);
    pool->queue.next = pool->queue.previous = &pool->queue;
    pool->threads = threads ? threads : default_threads();
    return pool;
}

void pool_destroy(struct pool *pool) {
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
    ARRAY_EACH(worker, &pool->workers)
        pthread_join(*worker, NULL);
    array_deinit(&pool->workers);
    pthread_cond_destroy(&pool->changed);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

unsigned pool_threads(const struct pool *pool) {
    return pool->threads;
}

void pool_submit(struct pool *pool, struct task *task) {
    pthread_mutex_lock(&pool->lock);
    task->state = TASK_QUEUED;
    task->next = &pool->queue;
    task->previous = pool->queue.previous;
    task->previous->next = task->next->previous = task;
    // A worker that cannot start is no loss: whoever awaits the task runs it.
    pthread_t worker;
    bool backlog = !pool->idle_workers || task->previous != &pool->queue;
    if (backlog && pool->workers.count + 1 < pool->threads &&
        pthread_create(&worker, NULL, work, pool) == 0)
        array_push(&pool->workers, worker);
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
}

static struct task *task_to_help_with(struct pool *pool) {
    for (struct task *task = pool->queue.next; task != &pool->queue; task = task->next)
        if (!tasks_under_way || task->is_leaf)
            return task;
    return NULL;
}

void pool_await(struct pool *pool, struct task *task) {
    pthread_mutex_lock(&pool->lock);
    while (task->state != TASK_DONE) {
        struct task *next = task->state != TASK_RUNNING ? task : task_to_help_with(pool);
        if (next)
            run(pool, next);
        else
            pthread_cond_wait(&pool->changed, &pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
}

void pool_cancel(struct pool *pool, struct task *task) {
    pthread_mutex_lock(&pool->lock);
    while (task->state == TASK_RUNNING)
        pthread_cond_wait(&pool->changed, &pool->lock);
    if (task->state == TASK_QUEUED)
        unqueue(task);
    pthread_mutex_unlock(&pool->lock);
}
