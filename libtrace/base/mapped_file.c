#include "libtrace/base/mapped_file.h"

#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>

#include "libtrace/base/memory.h"

// The handler reads these without a lock, so they are reused but never freed.
struct guarded_range {
    _Atomic uintptr_t start, size;
    struct guarded_range *next, *next_unused;
};

static struct {
    pthread_mutex_t lock;
    struct guarded_range *_Atomic ranges;
    struct guarded_range *unused;
    size_t in_use;
    uintptr_t page_size;
    struct sigaction previous;
} guard = {.lock = PTHREAD_MUTEX_INITIALIZER};

static _Atomic bool is_unguarded;

void mapped_files_go_unguarded(void) {
    is_unguarded = true;
}

static bool is_guarded(uintptr_t address) {
    for (const struct guarded_range *range = guard.ranges; range; range = range->next)
        if (address - range->start < range->size)
            return true;
    return false;
}

static void on_bus_error(int number, siginfo_t *info, void *context) {
    uintptr_t address = (uintptr_t)info->si_addr;
    if (info->si_code == BUS_ADRERR && is_guarded(address) &&
        mmap((void *)(address & ~(guard.page_size - 1)), guard.page_size, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED)
        return;
    if (guard.previous.sa_handler == SIG_DFL || guard.previous.sa_handler == SIG_IGN) {
        sigaction(number, &guard.previous, NULL);
        raise(number);
    } else if (guard.previous.sa_flags & SA_SIGINFO) {
        guard.previous.sa_sigaction(number, info, context);
    } else {
        guard.previous.sa_handler(number);
    }
}

static struct guarded_range *take_range(void) {
    pthread_mutex_lock(&guard.lock);
    if (!guard.in_use++) {
        guard.page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
        sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
                  &guard.previous);
    }
    struct guarded_range *range = guard.unused;
    if (range) {
        guard.unused = range->next_unused;
    } else {
        range = NEW(struct guarded_range);
        range->next = guard.ranges;
        guard.ranges = range;
    }
    pthread_mutex_unlock(&guard.lock);
    return range;
}

static void give_back(struct guarded_range *range) {
    pthread_mutex_lock(&guard.lock);
    range->size = 0;
    range->next_unused = guard.unused;
    guard.unused = range;
    if (!--guard.in_use)
        sigaction(SIGBUS, &guard.previous, NULL);
    pthread_mutex_unlock(&guard.lock);
}

bool mapped_file_init(struct mapped_file *file, int descriptor, size_t size, bool writable) {
    void *bytes = mmap(NULL, size, PROT_READ | (writable ? PROT_WRITE : 0),
                       MAP_PRIVATE | MAP_NORESERVE, descriptor, 0);
    if (bytes == MAP_FAILED)
        return false;
    *file = (struct mapped_file){bytes, size, is_unguarded ? NULL : take_range()};
    if (!file->range)
        return true;
    file->range->start = (uintptr_t)bytes;
    file->range->size = size;
    return true;
}

void mapped_file_deinit(struct mapped_file *file) {
    if (!file->bytes)
        return;
    if (file->range)
        give_back(file->range);
    munmap(file->bytes, file->size);
    *file = (struct mapped_file){0};
}
