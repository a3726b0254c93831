// An address space: mappings that do not overlap. Copying one takes constant time and changing one
// logarithmic time, so that many forks of a process with many mappings stay cheap.
#pragma once

#include "libtrace/model/snapshot.h"

// Zeroed, it is empty.
struct space {
    struct space_node *root;
};

void space_deinit(struct space *space);
struct space space_copy(const struct space *space);

// Both replace whatever was in the range, and return whether anything was.
bool space_map(struct space *space, struct mapping mapping);
bool space_unmap(struct space *space, uint64_t start, uint64_t end);

// NULL if the address is in no mapping. Valid until the space changes.
const struct mapping *space_find(const struct space *space, uint64_t address);

// The first mapping that ends after the address, or NULL.
const struct mapping *space_find_from(const struct space *space, uint64_t address);
