// Address ranges that were laid over one another in turn, numbered 1, 2, 3... It answers which lay
// on top at an address after any number of them, in log time however much they overlap.
#pragma once

#include "libtrace/model/module.h"

// A zeroed one is empty. Push the ranges, none of them empty, then index them.
struct jit_ranges {
    ARRAY(struct address_range) ranges;

    // A segment tree over the gaps between `bounds`. Node N lists, in ascending order, the ranges
    // numbers[starts[N]] up to numbers[starts[N + 1]].
    ARRAY(uint64_t) bounds;
    size_t *starts;
    uint32_t *numbers;
};

enum { JIT_RANGES_MAX = INT32_MAX };

void jit_ranges_deinit(struct jit_ranges *ranges);

// May be called again after more were pushed.
void jit_ranges_index(struct jit_ranges *ranges);

// The last of the first `limit` ranges that holds the address, or 0.
uint32_t jit_ranges_last(const struct jit_ranges *ranges, uint64_t address, uint32_t limit);

// The first range after the first `skipped` that holds the address, or 0.
uint32_t jit_ranges_next(const struct jit_ranges *ranges, uint64_t address, uint32_t skipped);

// The first range that holds the lowest address of `within` that any holds, or 0 if none overlaps.
uint32_t jit_ranges_lowest(const struct jit_ranges *ranges, struct address_range within);

static inline struct address_range jit_ranges_get(const struct jit_ranges *ranges,
                                                  uint32_t number) {
    return ranges->ranges.items[number - 1];
}
