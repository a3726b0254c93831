// Finishing walks that were kept for want of a file.
#pragma once

#include "libtrace/unwind/unwinder.h"

// The place of an address that lies in the mapping.
struct place place_in_mapping(struct trace *trace, const struct mapping *mapping, uint64_t address,
                              uint32_t flags);

// Puts mappings in order of address without repeats, and returns how many are left.
size_t mappings_sort_distinct(struct mapping *mappings, size_t count);

// A copy that owns its stack and mappings, all in the arena.
struct kept_snapshot *kept_snapshot_copy(const struct kept_snapshot *kept, struct arena *arena);

// Walks on, and gives the sample the new stack unless that is worse than the one it has. Returns
// whether a file is still wanted, and then `kept` has moved on to where that is.
bool kept_snapshot_resume(struct kept_snapshot *kept, struct trace *trace,
                          struct unwinder *unwinder, struct stack_builder *builder,
                          struct sample *sample);
