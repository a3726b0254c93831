#include "libtrace/disassemble/instructions.h"

struct listed_instruction *listed_instruction_at(const struct listed_instructions *instructions,
                                                 uint64_t address) {
    for (size_t low = 0, high = instructions->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        struct listed_instruction *instruction = &instructions->items[middle];
        if (address < instruction->address)
            high = middle;
        else if (address - instruction->address >= instruction->decoded.size)
            low = middle + 1;
        else
            return instruction;
    }
    return NULL;
}

// A body has all of its samples, also those of functions inlined into it that were not chosen.