// Numbers distinct byte strings 1, 2, 3... in the order they are first seen; the empty one is 0.
// With an array indexed by that number it is a hash map with any key. A zeroed interner is empty.
// A struct used as a key must have no padding: see padding.h.
#pragma once

#include <stdint.h>

#include "libtrace/base/arena.h"
#include "libtrace/base/array.h"

struct interned {
    size_t size;
    char bytes[];
};

struct interner {
    ARRAY(const struct interned *) entries;
    struct interner_slot *slots;
    size_t slot_count;
    struct arena arena;
};

void interner_deinit(struct interner *interner);

uint32_t interner_add(struct interner *interner, const void *bytes, size_t size);

struct interner_key {
    const void *bytes;
    size_t size;   // not 0
    uint32_t hash; // for the interner's own use
    uint32_t id;
};

// Adds the keys in order, and sets their ids. In a large interner this is much quicker than adding
// each, because it waits for the memory of several at once.
void interner_add_all(struct interner *interner, struct interner_key *keys, size_t count);

// The number of the bytes, or 0 if they were never added.
uint32_t interner_find(const struct interner *interner, const void *bytes, size_t size);

// One more than the highest number given.
static inline uint32_t interner_limit(const struct interner *interner) {
    return (uint32_t)interner->entries.count + 1;
}

// The bytes never move, are aligned to 8, and are followed by a NUL.
static inline const void *interner_bytes(const struct interner *interner, uint32_t id) {
    static const uint64_t empty[64];
    return id ? (const void *)interner->entries.items[id - 1]->bytes : empty;
}

static inline size_t interner_size(const struct interner *interner, uint32_t id) {
    return id ? interner->entries.items[id - 1]->size : 0;
}
