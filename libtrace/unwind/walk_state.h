// A walk over a snapshot, and its plain step. For walker.c and walk_guesses.c.
#pragma once

#include "libtrace/unwind/raw_stack.h"
#include "libtrace/unwind/rulebook.h"

// The most that perf can copy of a stack, and more than any signal frame takes.
enum { LARGEST_COPY = 1 << 16 };

// One frame of a walk. Where its stack pointer is not known, the register holds a lower bound.
struct position {
    struct snapshot frame;
    struct place place;
    bool has_stalled; // the step that led here left the stack pointer where it was
};

struct walker {
    struct rulebook *book;
    const struct abi *abi;
    struct unwinding unwinding;
    struct position at;
    uint64_t prefetched;             // bytes of the stack
    struct bytecode_pointer pointer; // in the frame before this one
};

static inline struct place resolve(const struct walker *walker, uint64_t address, uint32_t flags) {
    return sites_place(walker->unwinding.sites, &walker->unwinding.raw->user, address, flags);
}

static inline size_t depth_of(const struct walker *walker) {
    return walker->unwinding.raw->frames_known + walker->unwinding.stack->places.count;
}

static inline enum step step_by_offsets(const struct abi *abi, const struct rule *rule,
                                        struct snapshot *frame) {
    if (!frame_knows(frame, rule->cfa_register))
        return STEP_UNKNOWN;
    uint64_t cfa = frame->registers[rule->cfa_register] + (uint64_t)rule->cfa_offset;
    if (rule->return_register == NO_REGISTER) {
        enum step step = frame_read(frame, cfa + (uint64_t)rule->return_offset, &frame->pc);
        if (step != STEP_DONE)
            return step;
    } else if (frame_knows(frame, rule->return_register)) {
        frame->pc = frame->registers[rule->return_register];
    } else {
        return STEP_UNKNOWN;
    }
    frame->registers[abi->stack_pointer] = cfa;
    frame->known_registers = (frame->known_registers | 1U << abi->stack_pointer) & ~rule->lost;
    for (size_t i = 0; i < rule->saved_count; i++)
        frame_restore(frame, rule->saved[i].number, cfa + (uint64_t)rule->saved[i].offset);
    return STEP_DONE;
}

// Moves to the caller by a rule. The stack pointer may stay the same for one step but not for two,
// so a walk cannot go round in circles. After a failure the position is of no use.
static inline enum step advance(const struct walker *walker, const struct rule *rule,
                                uint32_t flags, struct position *at) {
    const struct abi *abi = walker->abi;
    struct snapshot *frame = &at->frame;
    uint64_t before = frame->registers[abi->stack_pointer];
    enum step step =
        rule->kind == RULE_OFFSETS ? step_by_offsets(abi, rule, frame) : cfi_step(abi, rule, frame);
    if (step != STEP_DONE)
        return step;
    uint64_t after = frame->registers[abi->stack_pointer];
    bool is_signal = rule->flags & RULE_SIGNAL;
    if (!is_signal && (after < before || (after == before && at->has_stalled)))
        return STEP_ASTRAY;
    at->has_stalled = after == before;
    frame->is_precise = false;
    frame->pc &= abi->address_mask;
    frame->pc_flags = is_signal ? flags : flags | LOCATION_RETURN;
    // Some runtimes mark the first frame of a thread with a return address of 0.
    if (!frame->pc && !is_signal)
        return STEP_ROOT;
    at->place = resolve(walker, frame->pc, frame->pc_flags);
    if (!at->place.site)
        return STEP_UNMAPPED;
    return is_signal && after - before - 1 >= LARGEST_COPY ? STEP_OTHER_STACK : STEP_DONE;
}
