// Works out which module each perf mapping is of, and turns both into records.
#pragma once

#include "libtrace/model/trace.h"
#include "libtrace/read/record.h"

struct record_queue {
    struct record *items;
    size_t count, capacity;
};

struct file_piece {
    uint64_t start, end; // offsets
    uint64_t bias;       // where it was last mapped
    uint32_t serial;
};

struct file_pieces {
    struct file_piece *items;
    size_t count, capacity;
};

// Set the first three fields, and zero the rest.
struct perf_modules {
    struct trace *trace;
    recording_id recording;
    struct record_queue *out;

    uint64_t time;                  // of the perf record at hand
    unsigned traits;                // of its mapping
    struct map build_ids;           // path -> the build ID that the header gives it
    struct interner module_numbers; // by the facts that the mappings give
    struct map pieces_by_file;      // 1 + an index in `pieces`
    ARRAY(struct file_pieces) pieces;
    bool kernel_mapped;
};

void perf_modules_deinit(struct perf_modules *modules);

// Each takes the body of its perf record, and returns false if that is too short.
bool perf_modules_add_build_id(struct perf_modules *modules, uint16_t misc, struct cursor body);
bool perf_modules_map(struct perf_modules *modules, uint32_t type, uint16_t misc,
                      struct cursor body);
bool perf_modules_map_kernel_symbol(struct perf_modules *modules, struct cursor body);

// A user who may not see kernel addresses gets kernel samples, but no mapping to go with them.
void perf_modules_ensure_kernel(struct perf_modules *modules);
