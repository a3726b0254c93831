#include "libtrace/jit/jit_ranges.h"

void jit_ranges_deinit(struct jit_ranges *ranges) {
    array_deinit(&ranges->ranges);
    array_deinit(&ranges->bounds);
    free(ranges->starts);
    free(ranges->numbers);
}

// The start (even `which`) or the end (odd) of range `which` / 2.
struct edge {
    uint64_t address;
    uint32_t which;
};

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

// A radix sort, as qsort would take most of the time of loading a map. It may replace the array.
static void sort_edges(struct edge **edges, size_t count) {
    uint64_t varying = 0;
    for (size_t i = 0; i < count; i++)
        varying |= (*edges)[i].address ^ (*edges)[0].address;
    struct edge *from = *edges, *to = allocate_zeroed(count, sizeof *to);
    for (unsigned shift = 0; shift < 64; shift += DIGIT_BITS) {
        if (!((varying >> shift) % DIGITS))
            continue;
        size_t ends[DIGITS] = {0};
        for (size_t i = 0; i < count; i++)
            ends[(from[i].address >> shift) % DIGITS]++;
        for (size_t digit = 1; digit < DIGITS; digit++)
            ends[digit] += ends[digit - 1];
        for (size_t i = count; i--;)
            to[--ends[(from[i].address >> shift) % DIGITS]] = from[i];
        *edges = to;
        to = from;
        from = *edges;
    }
    free(to);
}

// Fills `bounds`, and returns for each edge its position there. The caller frees the result.
static uint32_t *rank_edges(struct jit_ranges *ranges) {
    size_t count = 2 * ranges->ranges.count;
    AUTO_FREE struct edge *edges = reallocate(NULL, count, sizeof *edges);
    for (uint32_t i = 0; i < count; i++) {
        struct address_range range = ranges->ranges.items[i / 2];
        edges[i] = (struct edge){i % 2 ? range.end : range.start, i};
    }
    sort_edges(&edges, count);
    uint32_t *ranks = allocate_zeroed(count, sizeof *ranks);
    for (size_t i = 0; i < count; i++) {
        if (!i || edges[i].address != edges[i - 1].address)
            array_push(&ranges->bounds, edges[i].address);
        ranks[edges[i].which] = (uint32_t)ranges->bounds.count - 1;
    }
    return ranks;
}

// Until `numbers` is there, this only counts.
static void add_to_node(struct jit_ranges *ranges, size_t node, uint32_t number) {
    if (ranges->numbers)
        ranges->numbers[--ranges->starts[node]] = number;
    else
        ranges->starts[node]++;
}

static void add_to_nodes(struct jit_ranges *ranges, const uint32_t *ranks) {
    size_t leaves = ranges->bounds.count;
    for (size_t number = ranges->ranges.count; number; number--) {
        size_t low = leaves + ranks[2 * number - 2], high = leaves + ranks[2 * number - 1];
        for (; low < high; low /= 2, high /= 2) {
            if (low % 2)
                add_to_node(ranges, low++, (uint32_t)number);
            if (high % 2)
                add_to_node(ranges, --high, (uint32_t)number);
        }
    }
}

void jit_ranges_index(struct jit_ranges *ranges) {
    if (!ranges->ranges.count)
        return;
    free(ranges->starts);
    free(ranges->numbers);
    ranges->numbers = NULL;
    ranges->bounds.count = 0;
    AUTO_FREE uint32_t *ranks = rank_edges(ranges);
    size_t nodes = 2 * ranges->bounds.count;
    ranges->starts = allocate_zeroed(nodes + 1, sizeof *ranges->starts);
    add_to_nodes(ranges, ranks);
    for (size_t node = 1; node <= nodes; node++)
        ranges->starts[node] += ranges->starts[node - 1];
    ranges->numbers = allocate_zeroed(ranges->starts[nodes], sizeof *ranges->numbers);
    add_to_nodes(ranges, ranks);
}

static size_t bounds_up_to(const struct jit_ranges *ranges, uint64_t address) {
    size_t low = 0, high = ranges->bounds.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (ranges->bounds.items[middle] <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// The node of the gap that holds the address, or 0.
static size_t leaf_at(const struct jit_ranges *ranges, uint64_t address) {
    size_t below = bounds_up_to(ranges, address);
    return below ? ranges->bounds.count + below - 1 : 0;
}

// Where the node's numbers above `limit` begin.
static size_t position_after(const struct jit_ranges *ranges, size_t node, uint32_t limit) {
    size_t low = ranges->starts[node], high = ranges->starts[node + 1];
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (ranges->numbers[middle] <= limit)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint32_t jit_ranges_last(const struct jit_ranges *ranges, uint64_t address, uint32_t limit) {
    uint32_t last = 0;
    for (size_t node = leaf_at(ranges, address); node; node /= 2) {
        size_t after = position_after(ranges, node, limit);
        if (after > ranges->starts[node] && ranges->numbers[after - 1] > last)
            last = ranges->numbers[after - 1];
    }
    return last;
}

uint32_t jit_ranges_next(const struct jit_ranges *ranges, uint64_t address, uint32_t skipped) {
    uint32_t next = 0;
    for (size_t node = leaf_at(ranges, address); node; node /= 2) {
        size_t after = position_after(ranges, node, skipped);
        if (after < ranges->starts[node + 1] && (!next || ranges->numbers[after] < next))
            next = ranges->numbers[after];
    }
    return next;
}

uint32_t jit_ranges_lowest(const struct jit_ranges *ranges, struct address_range within) {
    if (within.start >= within.end)
        return 0;
    uint32_t first = jit_ranges_next(ranges, within.start, 0);
    size_t above = bounds_up_to(ranges, within.start);
    if (first || above == ranges->bounds.count || ranges->bounds.items[above] >= within.end)
        return first;
    return jit_ranges_next(ranges, ranges->bounds.items[above], 0);
}
