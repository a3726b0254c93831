#include "libtrace/unwind/walker.h"

#include "libtrace/model/limits.h"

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

static struct place resolve(const struct walker *walker, uint64_t address, uint32_t flags) {
    return sites_place(walker->unwinding.sites, &walker->unwinding.raw->user, address, flags);
}

static size_t depth_of(const struct walker *walker) {
    return walker->unwinding.raw->frames_known + walker->unwinding.stack->places.count;
}

// Notes that the walk should resume at the last frame, once more files of the module are
// found.
static void want_file(struct walker *walker, module_id module) {
    struct raw_stack *stack = walker->unwinding.stack;
    if (stack->wanted)
        return;
    stack->wanted = module;
    stack->resume_depth = depth_of(walker) - 1;
    struct snapshot *resume = &stack->resume;
    *resume = walker->at.frame;
    uint64_t stack_pointer = resume->registers[walker->abi->stack_pointer];
    if (stack_pointer <= resume->stack_address)
        return;
    uint64_t used = stack_pointer - resume->stack_address;
    resume->stack_address = stack_pointer;
    resume->stack_size = used < resume->stack_size ? resume->stack_size - used : 0;
    resume->stack = resume->stack_size ? resume->stack + used : resume->stack;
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

// Moves to `caller` if it can be one. Leaves the walker where it is otherwise.
static enum step accept(struct walker *walker, const struct position *caller) {
    enum return_site return_site = rulebook_return_site(walker->book, caller->place.site);
    if (return_site == RETURN_SITE_BAD)
        return STEP_UNKNOWN;
    if (return_site == RETURN_SITE_FILE_MISSING)
        want_file(walker, caller->place.module);
    walker->at = *caller;
    return STEP_DONE;
}

static enum step guess(struct walker *walker, const struct rule *rule, struct position caller) {
    enum step step =
        advance(walker, rule, rule->flags & RULE_GUESS ? LOCATION_GUESSED : 0, &caller);
    if (step == STEP_DONE)
        return accept(walker, &caller);
    return step == STEP_PAST_COPY ? step : STEP_UNKNOWN;
}

static enum step guess_by_frame_pointer(struct walker *walker) {
    const uint64_t *registers = walker->at.frame.registers;
    uint64_t record = registers[walker->abi->frame_pointer];
    uint64_t distance = record - registers[walker->abi->stack_pointer];
    if ((int64_t)distance < 0 || record % WORD_SIZE)
        return STEP_UNKNOWN;
    enum step step = guess(walker, walker->book->frame_pointer, walker->at);
    // A value this far above the stack pointer is probably not a frame pointer.
    return step == STEP_PAST_COPY && distance >= LARGEST_COPY ? STEP_UNKNOWN : step;
}

// Without a perf map, generated code is taken for a Python trampoline if that makes the interpreter
// its caller. Code that has just set the frame pointer is left to the frame-pointer rule.
static bool guess_python_trampoline(struct walker *walker) {
    const struct abi *abi = walker->abi;
    const struct snapshot *frame = &walker->at.frame;
    if (!(frame->pc_flags & LOCATION_RETURN) ||
        frame->registers[abi->frame_pointer] == frame->registers[abi->stack_pointer])
        return false;
    struct position caller = walker->at;
    return advance(walker, walker->book->python_trampoline, LOCATION_GUESSED, &caller) ==
               STEP_DONE &&
           rulebook_is_python(walker->book, caller.place.module) &&
           accept(walker, &caller) == STEP_DONE;
}

// Recognizes a signal frame by the kernel's magic number in it. That works even when the code that
// the handler returns to is not at hand, such as the vdso of another kernel.
static bool is_at_signal_frame(const struct walker *walker) {
    const struct abi *abi = walker->abi;
    const struct snapshot *frame = &walker->at.frame;
    uint64_t word, address = frame->registers[abi->stack_pointer] + abi->signal_magic_offset;
    return abi->signal_magic && frame_knows(frame, abi->stack_pointer) &&
           frame_read(frame, address, &word) == STEP_DONE && word == abi->signal_magic;
}

// trace-python's trampoline is known by its frame, so the walk needs no map to get past it.
static bool guess_own_trampoline(struct walker *walker) {
    struct position caller = walker->at;
    return python_lines_bytecode(walker->abi, &caller.frame) &&
           advance(walker, walker->book->own_trampoline, LOCATION_GUESSED, &caller) == STEP_DONE &&
           rulebook_is_python(walker->book, caller.place.module) &&
           accept(walker, &caller) == STEP_DONE;
}

static enum step step_without_rule(struct walker *walker, const struct rule *rule) {
    if (rule->kind == RULE_GENERATED && guess_own_trampoline(walker))
        return STEP_DONE;
    if (rule->flags & RULE_WANTS_FILE)
        want_file(walker, walker->at.place.module);
    if (rule->kind == RULE_MISSING)
        return STEP_UNKNOWN;
    if (is_at_signal_frame(walker))
        return advance(walker, walker->book->signal_frame, LOCATION_GUESSED, &walker->at);
    if (rule->kind == RULE_GENERATED && guess_python_trampoline(walker))
        return STEP_DONE;
    return guess_by_frame_pointer(walker);
}

// A frame pointer on AArch64 gives the caller's frame pointer but not its stack pointer. The
// caller's rule says where in its frame the former points, which gives the latter.
static enum step guess_stack_pointer(struct walker *walker, const struct rule *rule) {
    const struct abi *abi = walker->abi;
    struct position start = walker->at;
    struct snapshot *frame = &start.frame;
    for (size_t i = 0; i < rule->saved_count && frame_knows(frame, abi->frame_pointer); i++) {
        uint64_t cfa = frame->registers[abi->frame_pointer] - (uint64_t)rule->saved[i].offset;
        uint64_t stack_pointer = cfa - (uint64_t)rule->cfa_offset;
        if (rule->saved[i].number == abi->frame_pointer &&
            stack_pointer >= frame->registers[abi->stack_pointer]) {
            frame->registers[abi->stack_pointer] = stack_pointer;
            frame->known_registers |= register_bit(abi->stack_pointer);
            return guess(walker, rule, start);
        }
    }
    return STEP_UNKNOWN;
}

// A signal handler or a coroutine returns to the first instruction of a function that never called
// it. That address must be looked up as it is, not one byte earlier as a return address would be.
static struct place place_to_show(const struct walker *walker, const struct rule *rule) {
    const struct snapshot *frame = &walker->at.frame;
    if (!(rule->flags & (RULE_SIGNAL | RULE_UNCALLED)))
        return walker->at.place;
    struct place place = resolve(walker, frame->pc, frame->pc_flags & ~(uint32_t)LOCATION_RETURN);
    return place.site ? place : walker->at.place;
}

static enum step step_with_care(struct walker *walker, const struct rule *rule) {
    const struct snapshot *frame = &walker->at.frame;
    if (rule->kind == RULE_ROOT ||
        (rule->flags & RULE_AFTER_CLONE && frame_knows(frame, 0) && !frame->registers[0]))
        return STEP_ROOT;
    if (rule->kind != RULE_OFFSETS && rule->kind != RULE_EXPRESSIONS)
        return step_without_rule(walker, rule);
    if (rule->cfa_register == walker->abi->stack_pointer && !frame_knows(frame, rule->cfa_register))
        return guess_stack_pointer(walker, rule);
    if (!(rule->flags & (RULE_GUESS | RULE_OR_FRAME_POINTER)))
        return advance(walker, rule, 0, &walker->at);
    enum step step = guess(walker, rule, walker->at);
    if (step == STEP_UNKNOWN && rule->flags & RULE_OR_FRAME_POINTER)
        return guess_by_frame_pointer(walker);
    if (step == STEP_UNKNOWN && rule->flags & RULE_OR_ROOT)
        return STEP_ROOT;
    if (step == STEP_UNKNOWN && rule->flags & RULE_WANTS_FILE)
        want_file(walker, walker->at.place.module);
    return step;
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
           (step == STEP_DONE && at.frame.registers[walker->abi->stack_pointer] % 16 == 0 &&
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
