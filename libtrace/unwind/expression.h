// Evaluates the DWARF expressions of CFI.
#pragma once

#include <elfutils/libdw.h>

#include "libtrace/unwind/rule.h"

struct expression_scope {
    const struct abi *abi;
    const struct snapshot *frame;
    uint64_t cfa;
};

// Gives the top of the expression's stack. It always ends, whatever the operations are.
enum step expression_evaluate(const Dwarf_Op *operations, size_t count,
                              const struct expression_scope *scope, uint64_t *result);
