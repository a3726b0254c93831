// Rules from the code itself. It follows a function from its first instruction along every branch,
// noting what is done to the stack pointer and where registers are saved, so a rule holds in the
// middle of a prologue or an epilogue too.
#pragma once

#include "libtrace/base/interner.h"
#include "libtrace/unwind/rule.h"

// The functions that have been read, all of one architecture. Zeroed, it is empty.
struct prologues {
    struct interner functions, layouts;
    ARRAY(uint32_t *) layout_by_offset; // by function
};

void prologues_deinit(struct prologues *prologues);

// The rule before the instruction that holds byte `offset` of a function, whose bytes stay where
// they are. False if no path leads there, or the way to the caller is lost on it.
bool prologue_find_rule(struct prologues *prologues, const struct abi *abi, struct cursor function,
                        uint64_t offset, struct rule *rule);

// The shape there. The ABIs mark a root by clearing the frame pointer, so code that throws away its
// caller's frame pointer or its return address has SHAPE_ROOT.
enum frame_shape prologue_find_shape(struct prologues *prologues, const struct abi *abi,
                                     struct cursor function, uint64_t offset);

// The rule at the first instruction of any function.
struct rule prologue_entry_rule(const struct abi *abi);
