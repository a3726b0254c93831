// The sampled addresses of one compilation unit, which are looked up together.
#pragma once

#include "libtrace/model/module.h"

struct unit_query {
    uint64_t address;
    size_t asker;   // whose question it is
    uint32_t unit;  // 1 + the index of its unit; 0 if it is in none
    uint32_t scope; // the innermost function around it, in the unit's scopes; 0 if none
    uint32_t file, line;
    bool has_row;

    // For folded code, which several units, functions and sequences of lines may claim.
    const char *only_function;
    bool any_other;
    uint32_t last_unit;                    // the last that was asked in vain
    uint32_t declared_file, declared_line; // of that function
    uint64_t row_distance;                 // from there to the first line of the row's sequence
};

// In order of address.
struct unit_queries {
    struct unit_query *items;
    size_t count;
};

// The index of the first query at or after the address.
static inline size_t unit_queries_from(struct unit_queries queries, uint64_t address) {
    size_t low = 0;
    for (size_t high = queries.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (queries.items[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// Linkers leave the DWARF of a discarded function at 0, 1, -1 or -2, with its old size.
static inline bool address_is_kept(struct address_range code, uint64_t start) {
    return start >= code.start && start < code.end;
}
