// What stood at an address of a process, by its own files and then by those of its ancestors.
#pragma once

#include "libtrace/jit/jit_search.h"

// Besides these, a location's version is the number of a body in its process's own jitdump, or a
// place in bytecode.
static const uint32_t jit_version_unknown = 0, jit_version_before_any = UINT32_MAX;

struct jit_entry {
    struct cursor name; // empty if there is nothing, and then `missing` says why
    enum reason missing;
    struct address_range extent;
    const struct jit_dump *dump; // with `body`, if it is known which body of a dump it is
    uint32_t body;
    const struct perf_map *map; // with `map_line`, if the lines before that are of this program too
    uint32_t map_line;
    const struct logged_code *logged; // if it is from trace-python's log
};

struct jit_entry jit_look_up(struct jit_search *search, const struct trace *trace, module_id module,
                             uint64_t address, uint32_t version);

// The version of an address at a time, and the times for which that holds.
struct jit_version {
    uint32_t version;
    uint64_t first, last;
};

struct jit_version jit_version_at(struct jit_search *search, module_id module, uint64_t address,
                                  uint64_t time);
