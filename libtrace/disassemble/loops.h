// Finds the loops in a body of code.
#pragma once

#include "libtrace/disassemble/instructions.h"

enum { LONGEST_LOOP = 4096 }; // instructions

// A loop is a jump back to an instruction from which control can come forward to that jump again.
// Compilers also jump back from code that they moved out of line, which is no loop.
void loops_mark(struct listed_instructions *instructions);
