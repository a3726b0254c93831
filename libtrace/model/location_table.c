#include "libtrace/model/location_table.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "libtrace/base/array.h"

struct location_slot {
    uint32_t hash, number;
};

void location_table_deinit(struct location_table *table) {
    free(table->slots);
}

static void grow(struct location_table *table) {
    struct location_table old = *table;
    table->slot_count = old.slot_count ? 2 * old.slot_count : 4096;
    table->slots = allocate_table(table->slot_count, sizeof *table->slots);
    for (const struct location_slot *slot = old.slots; old.slot_count--; slot++) {
        if (!slot->number)
            continue;
        size_t at = slot->hash;
        while (table->slots[at & (table->slot_count - 1)].number)
            at++;
        table->slots[at & (table->slot_count - 1)] = *slot;
    }
    location_table_deinit(&old);
}

struct sought {
    struct location_slot *slot; // that of the facts, or the free one where they belong
    uint32_t hash;
};

static inline struct sought seek(const struct location_table *table,
                                 const struct location_facts *facts, const void *items,
                                 size_t stride) {
    uint32_t hash = (uint32_t)XXH3_64bits(facts, sizeof *facts);
    for (size_t at = hash;; at++) {
        struct location_slot *slot = &table->slots[at & (table->slot_count - 1)];
        if (!slot->number ||
            (slot->hash == hash &&
             memcmp((const char *)items + slot->number * stride, facts, sizeof *facts) == 0))
            return (struct sought){slot, hash};
    }
}

uint32_t *location_table_slot(struct location_table *table, const struct location_facts *facts,
                              const void *items, size_t stride) {
    if (4 * table->count >= 3 * table->slot_count)
        grow(table);
    struct sought sought = seek(table, facts, items, stride);
    sought.slot->hash = sought.hash;
    table->count += !sought.slot->number;
    return &sought.slot->number;
}

uint32_t location_table_find(const struct location_table *table, const struct location_facts *facts,
                             const void *items, size_t stride) {
    return table->slots ? seek(table, facts, items, stride).slot->number : 0;
}

void location_table_prefetch(const struct location_table *table,
                             const struct location_facts *facts) {
    if (table->slots)
        __builtin_prefetch(
            &table->slots[(uint32_t)XXH3_64bits(facts, sizeof *facts) & (table->slot_count - 1)]);
}
