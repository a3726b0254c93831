// A hash table from the facts of a location to its number. The facts themselves stay in the owner's
// array: this is the hottest lookup of a replay, and an interner would keep a second copy.
#pragma once

#include "libtrace/model/location.h"

// Zeroed, it is empty.
struct location_table {
    struct location_slot *slots;
    size_t slot_count, count;
};

void location_table_deinit(struct location_table *table);

// Where the number of these facts is. If that is 0 the caller sets it, and puts the facts at the
// start of that item of its array, whose items are `stride` bytes apart.
uint32_t *location_table_slot(struct location_table *table, const struct location_facts *facts,
                              const void *items, size_t stride);

// 0 if it does not have them.
uint32_t location_table_find(const struct location_table *table, const struct location_facts *facts,
                             const void *items, size_t stride);

// Says that these facts will be looked up soon.
void location_table_prefetch(const struct location_table *table,
                             const struct location_facts *facts);
