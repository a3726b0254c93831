// Which symbol covers an address. A zeroed table is empty. Add, sort, and then any thread may
// search. Names are not copied, and are not read until their symbol is hit.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "libtrace/base/arena.h"
#include "libtrace/base/array.h"

// Among aliases, the lower number wins.
enum symbol_flag {
    SYMBOL_WEAK = 1,
    SYMBOL_OLD_VERSION = 2,
    SYMBOL_LOCAL = 4,
    SYMBOL_RESOLVER = 8, // an IFUNC: its code only chooses the function that it names
    SYMBOL_UNSIZED = 16, // it ends where the next symbol starts, or at `end` if that is sooner
    SYMBOL_STATIC =
        32, // local to one source file, and not merely hidden. It has no say in the order
};

struct table_symbol {
    uint64_t start, end;
    const char *name; // NULL for what is not code, and only ends the unsized symbol before it
    uint32_t flags;
    uint32_t outer; // for the table's own use: 1 + the last symbol before it that ends later
};

struct symbol_table {
    ARRAY(struct table_symbol) symbols;
    struct arena names; // for the names that no file holds
};

void symbol_table_deinit(struct symbol_table *table);

static inline void symbol_table_add(struct symbol_table *table, uint64_t start, uint64_t end,
                                    const char *name, uint32_t flags) {
    array_push(&table->symbols, (struct table_symbol){start, end, name, flags, 0});
}

void symbol_table_sort(struct symbol_table *table);

// For an address that no symbol covers, where the symbols before it end and the next one starts.
// False if it is not between two.
bool symbol_table_gap(const struct symbol_table *table, uint64_t address, uint64_t *start,
                      uint64_t *end);

// The innermost symbol that covers the address, under its best-known alias; or NULL.
const struct table_symbol *symbol_table_find(const struct symbol_table *table, uint64_t address);

struct symbol_run {
    const struct table_symbol *items;
    size_t count;
};

// All that start where this one does, in the order they were added.
struct symbol_run symbol_table_starting_with(const struct symbol_table *table,
                                             const struct table_symbol *symbol);
