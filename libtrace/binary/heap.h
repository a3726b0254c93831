// An index of the ELF files under a directory, whatever their names.
#pragma once

#include <stdbool.h>

#include "libtrace/base/interner.h"

enum { MAX_HEAP_ENTRIES = 500000 };

struct path_list {
    const char **items;
    size_t count, capacity;
};

// A zeroed heap is empty.
struct heap {
    struct interner keys;
    ARRAY(struct path_list) paths_by_key;
    struct arena paths;
    bool is_partial; // the walk stopped at MAX_HEAP_ENTRIES
};

// Walks the tree breadth first and in order of name. `top` may also be a single file.
void heap_index(struct heap *heap, const char *top);
void heap_deinit(struct heap *heap);

struct path_list heap_with_build_id(const struct heap *heap, const char *id);

// A compressed kernel module is listed under its name up to ".ko".
struct path_list heap_with_name(const struct heap *heap, const char *name);
