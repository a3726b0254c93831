// Rules, which say where the caller of the code at one address is, and the state that they act on.
#pragma once

#include "libtrace/base/cursor.h"
#include "libtrace/base/padding.h"
#include "libtrace/unwind/abi.h"

enum rule_kind {
    RULE_MISSING,       // nothing is known, and nothing may be guessed
    RULE_ROOT,          // there is no caller
    RULE_OTHER_STACK,   // the caller may be on a stack that was not copied
    RULE_OFFSETS,       // the fields of the rule say it all
    RULE_EXPRESSIONS,   // CFI that they cannot express
    RULE_FRAME_POINTER, // nothing is known, but the frame pointer may be tried
    RULE_GENERATED,     // the same for generated code that no map lists
};

enum rule_flag {
    RULE_GUESS = 1,             // it does not come from unwind info
    RULE_SIGNAL = 2,            // the caller made no call: it was interrupted
    RULE_WANTS_FILE = 4,        // a file that we lack might give a better rule
    RULE_AFTER_CLONE = 8,       // there is no caller if register 0 is 0: this is the new thread
    RULE_UNCALLED = 16,         // its callee returns to it, but it made no call
    RULE_OR_ROOT = 32,          // the code is marked as a root, unless a caller turns up
    RULE_OR_FRAME_POINTER = 64, // that may be tried if the rule leads to no caller
};

ASSERT_NO_PADDING
struct saved_register {
    int32_t offset;
    uint32_t number;
};
END_NO_PADDING

// Offsets count from the canonical frame address (CFA): the stack pointer before the call.
ASSERT_NO_PADDING
struct rule {
    struct Dwarf_Frame_s *frame; // RULE_EXPRESSIONS
    int32_t cfa_offset;          // from cfa_register
    int32_t return_offset;
    uint32_t lost; // the registers whose values in the caller cannot be had
    uint8_t kind, flags;
    uint8_t cfa_register;
    uint8_t return_register; // NO_REGISTER if the return address is at return_offset
    uint64_t saved_count;
    struct saved_register saved[REGISTER_COUNT];
};
END_NO_PADDING

// The bytes of a rule that are in use. A stored rule has no more than these.
static inline size_t rule_size(const struct rule *rule) {
    return offsetof(struct rule, saved) + rule->saved_count * sizeof *rule->saved;
}

static inline void rule_save(struct rule *rule, unsigned number, int32_t offset) {
    rule->saved[rule->saved_count++] = (struct saved_register){offset, number};
}

// What a walk by frame pointers, such as the kernel's, meets at one address.
enum frame_shape {
    SHAPE_UNKNOWN,
    SHAPE_FRAMED,    // the frame pointer leads to its caller
    SHAPE_FRAMELESS, // it is still its caller's, and so leads past that
    SHAPE_LINKED,    // the same, but the link register holds the return address
    SHAPE_REUSED,    // it has saved the frame pointer, and may have put anything there
    SHAPE_ROOT,
    SHAPE_CONTEXT_START, // a root that made no call: its address is put on a new stack to return to
    SHAPE_UNCALLED, // the same if it really was a return address, and not just a pointer to code
};

static inline bool shape_skips_caller(enum frame_shape shape) {
    return shape != SHAPE_UNKNOWN && shape != SHAPE_FRAMED;
}

enum step {
    STEP_DONE,
    STEP_ROOT,
    STEP_UNKNOWN,   // the rule needs what we do not know
    STEP_PAST_COPY, // it reads above the copy of the stack
    STEP_ASTRAY,    // it leads where no caller can be
    STEP_UNMAPPED,  // the caller is in no mapping
    STEP_OTHER_STACK,
    STEP_TOO_DEEP,
    STEP_LATE, // the registers are from after the return
};

static inline bool frame_knows(const struct snapshot *frame, uint64_t number) {
    return number < REGISTER_COUNT && frame->known_registers >> number & 1;
}

static inline enum step frame_read(const struct snapshot *frame, uint64_t address, uint64_t *word) {
    // No thread's stack is this deep, so an address further up is not in it.
    const uint64_t largest_stack = UINT64_C(1) << 30;
    uint64_t offset = address - frame->stack_address;
    if (offset >= largest_stack)
        return STEP_ASTRAY;
    if (offset + WORD_SIZE > frame->stack_size)
        return STEP_PAST_COPY;
    memcpy(word, frame->stack + offset, WORD_SIZE);
    *word = le64toh(*word);
    return STEP_DONE;
}

// Gives a register the value that was saved at an address. Compilers leave a register described as
// saved after the epilogue has popped it, so one whose slot is below the stack keeps its value.
static inline void frame_restore(struct snapshot *frame, unsigned number, uint64_t address) {
    if (frame_read(frame, address, &frame->registers[number]) == STEP_DONE)
        frame->known_registers |= 1U << number;
    else if (address >= frame->stack_address)
        frame->known_registers &= ~(1U << number);
}
