// An index of the ELF files under a directory, whatever their names.
#pragma once

#include <stdbool.h>

#include "libtrace/base/interner.h"

enum { MAX_INDEXED_FILES = 500000 };

struct path_list {
    const char **items;
    size_t count, capacity;
};

// A zeroed index is empty.
struct directory_index {
    struct interner keys;
    ARRAY(struct path_list) paths_by_key;
    struct arena paths;
    bool is_partial; // the walk stopped at MAX_INDEXED_FILES
};

// Walks the tree breadth first and in order of name. `top` may also be a single file.
void directory_index_build(struct directory_index *index, const char *top);
void directory_index_deinit(struct directory_index *index);

struct path_list directory_index_with_build_id(const struct directory_index *index, const char *id);

// A compressed kernel module is listed under its name up to ".ko".
struct path_list directory_index_with_name(const struct directory_index *index, const char *name);

// The files without a build ID that have this candidate_code_size.
struct path_list directory_index_with_code_size(const struct directory_index *index, uint64_t size);
