// A hash map from one 64-bit number to another. A zeroed map is empty.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct map {
    struct map_slot *slots;
    size_t slot_count, count;
    uint64_t zero_key_value;
};

void map_deinit(struct map *map);

// The key's value, or 0 if it has none.
uint64_t map_get(const struct map *map, uint64_t key);

// Where the key's value is, 0 at first. Valid until the next map_at.
uint64_t *map_at(struct map *map, uint64_t key) __attribute__((returns_nonnull));

static inline uint64_t map_key(uint32_t high, uint32_t low) {
    return (uint64_t)high << 32 | low;
}
