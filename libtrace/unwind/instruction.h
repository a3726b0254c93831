// Decodes instructions just far enough to follow the stack: their size, where control goes next,
// and what they do to the general registers.
#pragma once

#include "libtrace/base/cursor.h"

enum flow {
    FLOW_NEXT,
    FLOW_CALL,
    FLOW_BRANCH, // to `distance`, or on to the next
    FLOW_JUMP,   // to `distance`
    FLOW_INDIRECT_JUMP,
    FLOW_RETURN,
    FLOW_TRAP,
};

enum effect_kind {
    EFFECT_SET,     // number = base + offset
    EFFECT_STORE,   // the word at base + offset = number
    EFFECT_LOAD,    // number = the word at base + offset
    EFFECT_CLOBBER, // number = something else
};

// Registers go by their DWARF numbers.
struct effect {
    enum effect_kind kind;
    unsigned number, base;
    int32_t offset;
};

// What else an instruction does with the memory at base + offset. Unwinding has no need of it.
struct memory_use {
    enum {
        MEMORY_UNUSED,
        MEMORY_NARROW_READ, // of one or two bytes
        MEMORY_ADD,         // of `amount`, to a word
        MEMORY_OVERWRITE,   // of the words that `amount` bytes reach into
    } kind;
    unsigned base;
    int32_t offset, amount;
};

struct instruction {
    size_t size;
    enum flow flow;
    int64_t distance; // from the start of this instruction
    size_t effect_count;
    struct effect effects[3]; // in order
    struct memory_use memory; // comes before the effects
};

static inline void instruction_add(struct instruction *instruction, enum effect_kind kind,
                                   unsigned number, unsigned base, int32_t offset) {
    instruction->effects[instruction->effect_count++] = (struct effect){kind, number, base, offset};
}

// False if the bytes do not start with a whole instruction.
bool instruction_decode_x86_64(struct cursor code, struct instruction *instruction);
bool instruction_decode_aarch64(struct cursor code, struct instruction *instruction);
