// Identical code folding leaves several functions at one address. Aliases look the same in a symbol
// table, but are one function under several names, as in the C library.
#pragma once

#include "libtrace/locate/binary.h"
#include "libtrace/model/limits.h"
#include "libtrace/symbolize/symbol_table.h"

struct folded_code {
    const char *names[MAX_OTHER_NAMES + 1]; // the first is the one to show; as the table has them
    size_t count;                           // 0 unless there are several
};

// Whether the binary was linked by gold, lld or mold. GNU ld folds nothing.
bool folded_code_is_possible(const struct binary *binary);

// `symbol` is what symbol_table_find gave.
struct folded_code folded_code_at(const struct symbol_table *table,
                                  const struct table_symbol *symbol, bool linker_can_fold);
