// Where CPython's evaluation loop has its pointer into the bytecode, at one machine instruction.
#pragma once

#include "libtrace/unwind/rule.h"

// A register, or the word at an offset from one. Its value is from `least` to `most` bytes past the
// bytecode instruction that is being run.
struct holder {
    int32_t offset;
    uint8_t number;
    bool is_word;
    int8_t least, most;
};

// Zeroed, the pointer is nowhere to be found.
struct holders {
    size_t count;
    struct holder items[6];
};

// Adds one, unless there is no room or its distance is past all use.
void holders_add(struct holders *holders, struct holder place, int64_t least, int64_t most);

// From before an instruction to after it, and back.
void holders_advance(struct holders *holders, const struct abi *abi,
                     const struct instruction *instruction);
void holders_retreat(struct holders *holders, const struct abi *abi,
                     const struct instruction *instruction);

// Keeps what holds on both of two paths. Returns whether that changed `holders`.
bool holders_join(struct holders *holders, const struct holders *other);

// The addresses that the bytecode instruction may have, first to last. False if no holder can be
// read from the frame, or two disagree.
bool holders_read(const struct holders *holders, const struct snapshot *frame, uint64_t *first,
                  uint64_t *last);
