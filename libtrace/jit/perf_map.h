// Perf maps: the lines of "START SIZE NAME", in hex, in which a process lists its generated code.
#pragma once

#include "libtrace/base/cursor.h"
#include "libtrace/jit/jit_ranges.h"

// Entries are numbered from 1 in the order of their lines. A zeroed map is empty.
struct perf_map {
    struct jit_ranges entries;
    ARRAY(struct cursor) names; // into the text
    size_t bad_lines;           // neither blank nor entries; a last line without its end is one
};

// Takes whatever entries the text has. The text must outlive the map.
void perf_map_parse(struct cursor text, struct perf_map *map);
void perf_map_deinit(struct perf_map *map);

static inline struct cursor perf_map_name(const struct perf_map *map, uint32_t entry) {
    return map->names.items[entry - 1];
}
