// Works out which module a perf mapping is of, and passes the mapping on to the replay.
#pragma once

#include "libtrace/base/cursor.h"
#include "libtrace/replay/replay.h"

struct perf_modules {
    struct replay *replay;
    struct map build_ids;  // path -> the build ID that the header gives it
    struct interner files; // the facts of each, as its mappings give them
    ARRAY(module_id) by_file;
    bool kernel_mapped;
    uint64_t time; // of the record at hand
};

void perf_modules_deinit(struct perf_modules *modules);

// Each takes the body of its record, and returns false if that is too short.
bool perf_modules_add_build_id(struct perf_modules *modules, uint16_t misc, struct cursor body);
bool perf_modules_map(struct perf_modules *modules, uint32_t type, uint16_t misc,
                      struct cursor body);
bool perf_modules_map_kernel_symbol(struct perf_modules *modules, struct cursor body);

// A user who may not see kernel addresses gets kernel samples, but no mapping to go with them.
void perf_modules_ensure_kernel(struct perf_modules *modules);
