#include "logs.h"

#include "log_file.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum { RECORD_START = 0x79707374, RECORD_FUNCTION = 1, RECORD_THREAD = 2, RECORD_OBJECT = 3 };

static struct log_file own = {.prefix = "tracesym-", .suffix = ".log", .descriptor = -1};
static struct log_file map = {.prefix = "perf-", .suffix = ".map", .descriptor = -1};
static bool is_locked, is_open;
bool logs_are_behind;

void logs_lock(void) {
    while (__atomic_test_and_set(&is_locked, __ATOMIC_ACQUIRE))
        sched_yield();
}

void logs_unlock(void) {
    __atomic_clear(&is_locked, __ATOMIC_RELEASE);
}

static void note_fork(void) {
    logs_are_behind = true;
    logs_unlock();
}

static void add_record(uint32_t kind, const struct iovec *parts, size_t count) {
    uint32_t header[] = {kind, 0};
    for (size_t i = 0; i < count; i++)
        header[1] += (uint32_t)parts[i].iov_len;
    char *room = log_file_extend(&own, sizeof header + header[1]);
    if (!room)
        return;
    room = mempcpy(room, header, sizeof header);
    for (size_t i = 0; i < count; i++)
        room = parts[i].iov_len ? mempcpy(room, parts[i].iov_base, parts[i].iov_len) : room;
    log_file_flush(&own);
}

const char *logs_open(const char **path) {
    *path = map.path;
    const char *problem = log_file_open(&map);
    if (!problem && (problem = log_file_open(&own)))
        *path = own.path;
    if (problem) {
        logs_close();
        return problem;
    }
    if (!own.length) {
        pthread_atfork(logs_lock, logs_unlock, note_fork);
        add_record(RECORD_START, NULL, 0);
    }
    is_open = true;
    return NULL;
}

void logs_close(void) {
    log_file_close(&map);
    log_file_close(&own);
    is_open = false;
}

bool logs_are_open(void) {
    return is_open;
}

void logs_catch_up(void) {
    int saved_errno = errno;
    logs_lock();
    logs_are_behind = false;
    log_file_flush(&map);
    log_file_flush(&own);
    logs_unlock();
    errno = saved_errno;
}

void logs_add_to_map(uintptr_t address, size_t size, const char *name) {
    static const char format[] = "%" PRIxPTR " %zx %s\n";
    size_t length = (size_t)snprintf(NULL, 0, format, address, size, name);
    char *room = log_file_extend(&map, length);
    if (room)
        snprintf(room, length + 1, format, address, size, name);
    log_file_flush(&map);
}

void logs_add_function(const void *trampoline, size_t size, const char *name, const void *lines,
                       size_t lines_size) {
    uint64_t extent[] = {(uintptr_t)trampoline, size};
    add_record(RECORD_FUNCTION,
               (struct iovec[]){{extent, sizeof extent},
                                {(void *)name, strlen(name) + 1},
                                {(void *)lines, lines_size}},
               3);
    logs_add_to_map((uintptr_t)trampoline, size, name);
}

void logs_add_thread(const char *name) {
    int32_t ids[] = {getpid(), (int32_t)syscall(SYS_gettid)};
    add_record(RECORD_THREAD, (struct iovec[]){{ids, sizeof ids}, {(void *)name, strlen(name) + 1}},
               2);
}

void logs_add_object(const void *bytes, size_t size) {
    add_record(RECORD_OBJECT, &(struct iovec){(void *)bytes, size}, 1);
}
