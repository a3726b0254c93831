// The running kernel's symbols in the cache. The kernel takes a tenth of a second to list them.
#pragma once

#include "libtrace/cache/cache.h"
#include "libtrace/symbolize/symbol_table.h"

// The first of these is the same until the next boot, and the second until modules change.
enum listing_part { LISTING_TEXT, LISTING_WHOLE };

// False if it cannot be told what the listing depends on.
bool listing_key(struct buffer *key, enum listing_part part);

// Adds a sorted table to the root block of an entry. `module` is "" for the kernel itself.
void listing_index_add(struct buffer *root, const char *module, const struct symbol_table *table);

struct indexed_table {
    struct cursor symbols, names;
};

// Empty if the root has no such table.
struct indexed_table listing_index_table(struct cursor root, const char *module);

// As symbol_table_find. False if no symbol covers the address, or if it is not known where the one
// before it ends.
bool indexed_table_find(struct indexed_table table, uint64_t address, const char **name);

// The start of the first symbol with the name, or with any for NULL.
bool indexed_table_start(struct indexed_table table, const char *name, uint64_t *address);
