// Reads a stack for what it shows of a thread pool: OpenBLAS's, or an OpenMP runtime's. A worker's
// stack starts in the pool's runtime. A caller's passes through the runtime into the same work
// function, since the caller does a part of the work itself. The trace must be symbolized.
#pragma once

#include "libtrace/model/trace.h"

#define WORKER_FRAME "[worker]"
#define IDLE_WORKER_FRAME "[idle worker]"

enum { WORK_DEPTH = 3 };

// What is done for the pool. Item N is a number for the outermost N + 1 functions, or 0 if there
// are not so many. All are 0 if the stack ends in the runtime.
struct work {
    uint32_t functions[WORK_DEPTH];
};

// Where a caller entered the runtime.
struct hand_over {
    size_t callers_from; // the position in the stack of the function that did
    struct work work;
};

enum pool_part {
    POOL_NONE,    // not a worker's stack, or one that has been joined already
    POOL_UNKNOWN, // it is cut too short to tell
    POOL_WORKING,
    POOL_IDLE,
};

struct pool_stack {
    enum pool_part part;
    enum pool_part if_worker; // what it is in a thread that is known to be a worker
    size_t own_depth;         // of a worker's locations, those that stay when it is joined
    module_id runtime;
    struct work work;
};

struct pool_reader {
    const struct trace *trace;
    ARRAY(struct hand_over) hand_overs; // of the last stack, unless that was a worker's

    ARRAY(uint8_t) kinds, module_kinds;
    struct map works;
};

void pool_reader_deinit(struct pool_reader *reader);
struct pool_stack pool_reader_read(struct pool_reader *reader, stack_id id);

// WORKER_FRAME or IDLE_WORKER_FRAME if the location is that frame; else NULL.
const char *location_worker_mark(const struct trace *trace, location_id location);
