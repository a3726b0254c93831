// Identical code folding leaves several functions at one address. Aliases look the same in a symbol
// table, but are one function under several names, as in the C library.
#pragma once

#include "libtrace/base/interner.h"
#include "libtrace/locate/binary.h"
#include "libtrace/model/limits.h"
#include "libtrace/symbolize/symbol_table.h"

struct folded_code {
    const char *names[MAX_OTHER_NAMES + 1]; // the first is the one to show; as the table has them
    size_t count;                           // 0 unless there are several
};

enum linker_folding {
    LINKER_NEVER_FOLDS, // GNU ld
    LINKER_MAY_FOLD,    // lld and mold
    LINKER_MAY_HIDE,    // gold drops the local symbols that it folds, so only DWARF shows those
};

enum linker_folding folded_code_linker(const struct binary *binary);

// For one symbol table, and one thread. Set the first two fields, and zero the rest.
struct folding {
    const struct symbol_table *table;
    enum linker_folding linker;

    // The symbols that share their address, by name, once a cold part has needed them.
    bool is_indexed;
    struct interner names;
    ARRAY(const struct table_symbol *) symbol_by_name;
};

void folding_deinit(struct folding *folding);

// `symbol` is what symbol_table_find gave.
struct folded_code folded_code_at(struct folding *folding, const struct table_symbol *symbol);
