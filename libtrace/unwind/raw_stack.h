// Raw stacks: what the unwind stage gives, and the visitor that sees their frames on the way.
#pragma once

#include "libtrace/unwind/sites.h"

// Zeroed, it is empty; it can be used again and again.
struct raw_stack {
    ARRAY(struct place) places; // leaf first, without the raw sample's `frames_known`
    enum reason end;

    // A walk that did not reach the root may have passed code for which a file was missing: the
    // binary, a debug file where there is no CFI, or a JIT map. `wanted` is the first such module,
    // or 0. `resume` is the state at that frame, and `resume_depth` frames come before it.
    module_id wanted;
    struct snapshot resume;
    size_t resume_depth;
};

static inline void raw_stack_deinit(struct raw_stack *stack) {
    array_deinit(&stack->places);
}

struct unwound_frame {
    struct location_facts facts;
    uint64_t address;
    // The registers as they were in this frame, so far as they could be restored, and the copy of
    // the stack. NULL for a frame from a recorded call chain. Valid only during the visit.
    const struct snapshot *registers;
};

// Is shown each frame of the raw stack, leaf first.
struct frame_visitor {
    void (*visit)(void *context, const struct unwound_frame *frame);
    void *context;
};

// One raw sample on its way to a raw stack.
struct unwinding {
    const struct raw_sample *raw;
    const struct frame_visitor *visitor; // may be NULL
    struct sites *sites;
    struct raw_stack *stack;
};

static inline void unwinding_push(const struct unwinding *unwinding, struct place place,
                                  const struct snapshot *registers) {
    array_push(&unwinding->stack->places, place);
    if (!unwinding->visitor)
        return;
    struct location_facts facts = sites_facts(unwinding->sites, place.site);
    struct unwound_frame frame = {facts, facts.offset + place.bias, registers};
    unwinding->visitor->visit(unwinding->visitor->context, &frame);
}

// What to call an address that is in no mapping.
static inline enum reason unwinding_unmapped(const struct unwinding *unwinding,
                                             enum reason otherwise) {
    return unwinding->raw->records_lost ? REASON_MAPPING_LOST : otherwise;
}
