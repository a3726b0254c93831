// The machine code of CPython's evaluation loop, _PyEval_EvalFrameDefault, in a file that may be
// stripped.
#pragma once

#include "libtrace/base/map.h"
#include "libtrace/locate/elf_file.h"
#include "libtrace/unwind/abi.h"

struct evaluator_instruction {
    uint64_t address; // the linker's
    struct instruction decoded;
    bool is_target;  // a branch or a jump leads here
    bool is_handler; // the table of opcodes leads here
};

// Zeroed, it is empty, as it stays for a file without the loop.
struct evaluator_code {
    // The entry comes first. Parts that the compiler set aside as cold follow the function.
    ARRAY(struct evaluator_instruction) instructions;
    struct map number_by_address; // 1 + its index
    uint64_t fatal_error;         // the address of _Py_FatalErrorFunc, which never returns; or 0
    bool has_handlers;            // false where the loop is a switch, or each opcode is a function
};

void evaluator_code_init(struct evaluator_code *code, const struct abi *abi,
                         const struct elf_file *file);
void evaluator_code_deinit(struct evaluator_code *code);
