#include "libtrace/unwind/walker.h"

#include "libtrace/model/limits.h"
#include "libtrace/unwind/walk_guesses.h"

// A signal handler or a coroutine returns to the first instruction of a function that never called
// it. That address must be looked up as it is, not one byte earlier as a return address would be.
static struct place place_to_show(const struct walker *walker, const struct rule *rule) {
    const struct snapshot *frame = &walker->at.frame;
    if (!(rule->flags & (RULE_SIGNAL | RULE_UNCALLED)))
        return walker->at.place;
    struct place place = resolve(walker, frame->pc, frame->pc_flags & ~(uint32_t)LOCATION_RETURN);
    return place.site ? place : walker->at.place;
}

// A copy is read once, and each read depends on the last, so memory latency would set the pace.
static void prefetch_stack(struct walker *walker) {
    enum { CACHE_LINE = 64, LOOKAHEAD = 1024 };
    const struct snapshot *frame = &walker->at.frame;
    uint64_t at = frame->registers[walker->abi->stack_pointer] - frame->stack_address;
    if (walker->prefetched < at)
        walker->prefetched = at;
    for (; walker->prefetched < frame->stack_size && walker->prefetched - at < LOOKAHEAD;
         walker->prefetched += CACHE_LINE)
        __builtin_prefetch(frame->stack + walker->prefetched);
}

// Gives the frame of a trampoline the place in the bytecode that the frame before it showed.
static struct place with_bytecode_place(struct walker *walker, struct place place) {
    const struct snapshot *frame = &walker->at.frame;
    struct bytecode_pointer pointer = walker->pointer;
    const struct holders *holders = rulebook_holders(walker->book, place);
    if (!holders && !pointer.kind)
        return place;
    walker->pointer = python_lines_pointer(holders, frame);
    uint64_t bytecode = pointer.kind && rulebook_is_generated(walker->book, place.module)
                            ? python_lines_bytecode(walker->abi, frame)
                            : 0;
    if (bytecode) {
        struct location_facts facts = sites_facts(walker->unwinding.sites, place.site);
        facts.version = python_lines_place(pointer, bytecode);
        place.site = sites_add(walker->unwinding.sites, facts);
    }
    return place;
}

// Pushes the frame that the walker is at, and its callers.
static enum step push_frames(struct walker *walker) {
    struct position *at = &walker->at;
    enum step step = STEP_DONE;
    bool seeks_lines =
        walker->book->providers.info->seeks_python_lines && walker->unwinding.raw->user.generated;
    while (step == STEP_DONE || step == STEP_OTHER_STACK) {
        if (depth_of(walker) >= MAX_STACK_DEPTH)
            return STEP_TOO_DEEP;
        if (step == STEP_OTHER_STACK || !walker->abi) {
            unwinding_push(&walker->unwinding, at->place, &at->frame);
            return walker->abi ? step : STEP_UNKNOWN;
        }
        prefetch_stack(walker);
        const struct rule *rule = rulebook_rule(walker->book, at->place.site);
        struct place shown = place_to_show(walker, rule);
        unwinding_push(&walker->unwinding, seeks_lines ? with_bytecode_place(walker, shown) : shown,
                       &at->frame);
        if (rule->kind == RULE_OTHER_STACK)
            return STEP_OTHER_STACK;
        bool is_plain = rule->kind == RULE_OFFSETS && !rule->flags &&
                        frame_knows(&at->frame, rule->cfa_register);
        step = is_plain ? advance(walker, rule, 0, at) : step_with_care(walker, rule);
    }
    return step;
}

// Whether the rule at a position leads to a return address, and to a stack that is aligned as it
// must be at a call. One that leads past the copy cannot be faulted.
static bool leads_to_caller(struct walker *walker, struct position at) {
    const struct rule *rule = at.place.site ? rulebook_rule(walker->book, at.place.site) : NULL;
    if (!rule || (rule->kind != RULE_OFFSETS && rule->kind != RULE_EXPRESSIONS))
        return false;
    enum step step = advance(walker, rule, 0, &at);
    return step == STEP_PAST_COPY ||
           (step == STEP_DONE &&
            at.frame.registers[walker->abi->stack_pointer] % CALL_ALIGNMENT == 0 &&
            rulebook_return_site(walker->book, at.place.site) != RETURN_SITE_BAD);
}

// The first step from a precise sample. Intel's PEBS gives the address of an instruction with the
// registers from after it, which matters if it moves the stack pointer or the frame pointer.
static enum step push_precise_frames(struct walker *walker) {
    struct position *at = &walker->at, after = *at;
    struct cursor code = rulebook_code_at(walker->book, at->place.site);
    struct instruction instruction;
    if (!walker->abi->decode(code, &instruction) || leads_to_caller(walker, *at))
        return push_frames(walker);
    if (instruction.flow == FLOW_RETURN) {
        unwinding_push(&walker->unwinding, at->place, NULL);
        return STEP_LATE;
    }
    if (instruction.flow == FLOW_CALL) {
        after.frame.registers[walker->abi->stack_pointer] += WORD_SIZE;
    } else if (instruction.flow == FLOW_NEXT) {
        after.frame.pc += instruction.size;
        after.place = resolve(walker, after.frame.pc, after.frame.pc_flags);
    }
    if (!leads_to_caller(walker, after))
        return push_frames(walker);
    unwinding_push(&walker->unwinding, at->place, &at->frame);
    enum step step = advance(walker, rulebook_rule(walker->book, after.place.site), 0, &after);
    *at = after;
    return step == STEP_DONE ? push_frames(walker) : step;
}

// Some kernels give a precise sample on a return the pc from after it as well.
static void push_returned_frame(struct walker *walker) {
    struct snapshot *frame = &walker->at.frame;
    struct place sampled = resolve(walker, walker->unwinding.raw->stack.user.ip, 0);
    struct instruction instruction;
    if (sampled.site &&
        walker->abi->decode(rulebook_code_at(walker->book, sampled.site), &instruction) &&
        instruction.flow == FLOW_RETURN) {
        unwinding_push(&walker->unwinding, sampled, NULL);
        frame->pc_flags |= LOCATION_RETURN;
    }
}

static enum reason end_of(const struct walker *walker, enum step step) {
    switch (step) {
    case STEP_ROOT:
        return REASON_ROOT;
    case STEP_PAST_COPY:
        return walker->at.frame.stack_is_cut ? REASON_SNAPSHOT_TOO_SMALL
                                             : REASON_SNAPSHOT_INCOMPLETE;
    case STEP_ASTRAY:
        return REASON_BAD_ADDRESS;
    case STEP_UNMAPPED:
        return unwinding_unmapped(&walker->unwinding, REASON_BAD_ADDRESS);
    case STEP_OTHER_STACK:
        return REASON_OTHER_STACK;
    case STEP_LATE:
        return REASON_REGISTERS_LATE;
    case STEP_TOO_DEEP:
        return REASON_DEPTH_LIMIT;
    default:
        return REASON_NO_UNWIND_INFO;
    }
}

enum reason walk_snapshot(const struct unwinding *unwinding, struct rulebook *book) {
    const struct snapshot *snapshot = unwinding->raw->stack.snapshot;
    const struct abi *abi = book->abi;
    struct walker walker = {
        .book = book, .abi = abi, .unwinding = *unwinding, .at.frame = *snapshot};
    if (abi && !frame_knows(snapshot, abi->stack_pointer))
        walker.at.frame.registers[abi->stack_pointer] = snapshot->stack_address;
    bool is_precise = snapshot->is_precise && abi && abi->architecture == ARCH_X86_64 &&
                      !(snapshot->pc_flags & LOCATION_RETURN);
    if (is_precise && snapshot->pc != unwinding->raw->stack.user.ip) {
        push_returned_frame(&walker);
        is_precise = walker.at.frame.is_precise = false;
    }
    walker.at.place = resolve(&walker, snapshot->pc, walker.at.frame.pc_flags);
    enum step step = !walker.at.place.site ? STEP_UNMAPPED
                     : is_precise          ? push_precise_frames(&walker)
                                           : push_frames(&walker);
    if (step == STEP_ROOT)
        unwinding->stack->wanted = 0;
    return end_of(&walker, step);
}
