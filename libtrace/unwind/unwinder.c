#include "libtrace/unwind/unwinder.h"

#include "libtrace/unwind/rulebook.h"

struct unwinder {
    struct rulebook books[ARCH_COUNT];
};

struct unwinder *unwinder_create(struct trace *trace, struct finder *finder,
                                 struct symbolizer *symbolizer, struct jit_names *jit_names) {
    struct unwinder *unwinder = NEW(struct unwinder);
    for (enum architecture each = 0; each < ARCH_COUNT; each++)
        unwinder->books[each] = (struct rulebook){.trace = trace,
                                                  .finder = finder,
                                                  .symbolizer = symbolizer,
                                                  .jit_names = jit_names,
                                                  .abi = abi_of(each)};
    return unwinder;
}

void unwinder_destroy(struct unwinder *unwinder) {
    if (!unwinder)
        return;
    for (size_t i = 0; i < ARCH_COUNT; i++)
        rulebook_deinit(&unwinder->books[i]);
    free(unwinder);
}

void unwinder_reconsider(struct unwinder *unwinder) {
    for (size_t i = 0; i < ARCH_COUNT; i++)
        rulebook_reconsider(&unwinder->books[i]);
}

uint64_t unwinder_plain_address(enum architecture architecture, uint64_t address) {
    const struct abi *abi = abi_of(architecture);
    if (!abi)
        return address;
    // Bit 55 tells the kernel's half from the user's, and no signature or tag touches it.
    return address >> 55 & 1 ? address | ~abi->address_mask : address & abi->address_mask;
}

static enum step step_by_offsets(const struct abi *abi, const struct rule *rule,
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
    frame->known_registers &= ~rule->lost;
    for (size_t i = 0; i < rule->saved_count; i++)
        frame_restore(frame, rule->saved[i].number, cfa + (uint64_t)rule->saved[i].offset);
    return STEP_DONE;
}

void unwinder_walk(struct unwinder *unwinder, const struct snapshot *snapshot,
                   const struct code_space *space, struct stack_builder *builder,
                   struct walk *walk) {
    struct rulebook *book = &unwinder->books[snapshot->architecture];
    struct snapshot frame = *snapshot;
    walk->wanted = 0;
    for (;;) {
        struct place place = space->resolve(space->context, frame.pc, frame.pc_flags);
        walk->end = place.location ? REASON_DEPTH_LIMIT : space->unmapped;
        if (!place.location || builder->locations.count >= MAX_STACK_DEPTH)
            return;
        stack_builder_push(builder, place.location, place.bias);
        walk->end = REASON_NO_UNWIND_INFO;
        if (!book->abi)
            return;
        const struct rule *rule = rulebook_rule(book, place.location);
        if (rule->flags & RULE_WANTS_FILE) {
            walk->wanted = trace_location(book->trace, place.location)->facts.module;
            walk->resume = frame;
            walk->resume_depth = builder->locations.count - 1;
        }
        enum step step = rule->kind == RULE_OFFSETS       ? step_by_offsets(book->abi, rule, &frame)
                         : rule->kind == RULE_EXPRESSIONS ? cfi_step(book->abi, rule, &frame)
                                                          : STEP_UNKNOWN;
        if (rule->kind == RULE_ROOT)
            walk->end = REASON_ROOT;
        if (step == STEP_PAST_COPY && frame.stack_is_cut)
            walk->end = REASON_SNAPSHOT_TOO_SMALL;
        if (step != STEP_DONE)
            return;
        frame.pc &= book->abi->address_mask;
        frame.pc_flags = rule->flags & RULE_SIGNAL ? 0 : LOCATION_RETURN;
    }
}
