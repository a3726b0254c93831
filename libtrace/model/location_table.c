#include "libtrace/model/location_table.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "libtrace/base/array.h"

void location_table_deinit(struct location_table *table) {
    free(table->slots);
}

static inline uint32_t *probe(const struct location_table *table, const void *facts,
                              const char *items, size_t stride) {
    for (size_t at = XXH3_64bits(facts, sizeof(struct location_facts));; at++) {
        uint32_t *slot = &table->slots[at & (table->slot_count - 1)];
        if (!*slot || memcmp(items + *slot * stride, facts, sizeof(struct location_facts)) == 0)
            return slot;
    }
}

static void grow(struct location_table *table, const char *items, size_t stride) {
    struct location_table old = *table;
    table->slot_count = old.slot_count ? 4 * old.slot_count : 4096;
    table->slots = allocate_zeroed(table->slot_count, sizeof *table->slots);
    for (size_t i = 0; i < old.slot_count; i++)
        if (old.slots[i])
            *probe(table, items + old.slots[i] * stride, items, stride) = old.slots[i];
    location_table_deinit(&old);
}

uint32_t *location_table_slot(struct location_table *table, const struct location_facts *facts,
                              const void *items, size_t stride) {
    if (2 * table->count >= table->slot_count)
        grow(table, items, stride);
    uint32_t *slot = probe(table, facts, items, stride);
    table->count += !*slot;
    return slot;
}
