// Works out from the machine code alone where CPython's evaluation loop keeps its pointer into the
// bytecode. Every opcode's handler ends by reading the next opcode through that pointer and
// jumping, which shows where the pointer is when a handler starts. From there it is followed along
// every branch, through the copies that the compiler makes.
#pragma once

#include "libtrace/locate/elf_file.h"
#include "libtrace/unwind/holders.h"

// NULL if the file has no such loop.
struct evaluator *evaluator_create(const struct abi *abi, const struct elf_file *file);
void evaluator_destroy(struct evaluator *evaluator);

// False for a build whose loop is not of the kind above.
bool evaluator_is_understood(const struct evaluator *evaluator);

// The holders before the instruction at a linker address, or during the call that returns there.
// NULL if that is not in the loop.
const struct holders *evaluator_holders(const struct evaluator *evaluator, uint64_t address,
                                        bool is_return);
