#include "libtrace/base/map.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "libtrace/base/memory.h"

// Key 0 marks a free slot, so its value lives beside the table.
struct map_slot {
    uint64_t key, value;
};

void map_deinit(struct map *map) {
    free(map->slots);
    *map = (struct map){0};
}

static struct map_slot *probe(const struct map *map, uint64_t key) {
    for (size_t at = XXH3_64bits(&key, sizeof key);; at++) {
        struct map_slot *slot = &map->slots[at & (map->slot_count - 1)];
        if (slot->key == key || !slot->key)
            return slot;
    }
}

static void grow(struct map *map) {
    struct map old = *map;
    map->slot_count = old.slot_count ? 2 * old.slot_count : 16;
    map->slots = allocate_table(map->slot_count, sizeof *map->slots);
    for (size_t i = 0; i < old.slot_count; i++)
        if (old.slots[i].key)
            *probe(map, old.slots[i].key) = old.slots[i];
    free(old.slots);
}

uint64_t map_get(const struct map *map, uint64_t key) {
    if (!key)
        return map->zero_key_value;
    return map->slot_count ? probe(map, key)->value : 0;
}

uint64_t *map_at(struct map *map, uint64_t key) {
    if (!key)
        return &map->zero_key_value;
    if (2 * map->count >= map->slot_count)
        grow(map);
    struct map_slot *slot = probe(map, key);
    map->count += !slot->key;
    slot->key = key;
    return &slot->value;
}
