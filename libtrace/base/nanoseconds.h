// Times as a recording has them: unsigned nanoseconds.
#pragma once

#include <stdint.h>
#include <sys/stat.h>
#include <time.h>

#define SECOND UINT64_C(1000000000)

// A time before 1970 is 0.
static inline uint64_t nanoseconds_of(struct timespec time) {
    return time.tv_sec < 0 ? 0 : (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

static inline uint64_t nanoseconds_of_statx(struct statx_timestamp time) {
    return time.tv_sec < 0 ? 0 : (uint64_t)time.tv_sec * SECOND + time.tv_nsec;
}

static inline uint64_t nanoseconds_now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return nanoseconds_of(time);
}

// What turns a time of CLOCK_MONOTONIC into one since 1970.
static inline uint64_t nanoseconds_monotonic_offset(void) {
    return nanoseconds_now(CLOCK_REALTIME) - nanoseconds_now(CLOCK_MONOTONIC);
}
