// An index of a process's regions that keeps up as they grow.
#pragma once

#include "libtrace/jit/jit_ranges.h"

// Zeroed, it is ready. It serves one process.
struct jit_regions {
    struct jit_ranges *index; // NULL for most processes, which have few regions
    size_t indexed, scanned;
};

void jit_regions_deinit(struct jit_regions *regions);

bool jit_regions_hold(struct jit_regions *regions, const struct jit_process *process,
                      uint64_t address);
