#include "libtrace/unwind/walk_guesses.h"

#include "libtrace/model/limits.h"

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

// Whether unwind info alone leads from here to the root, or to a Python frame.
static bool is_sound_caller(struct walker *walker, struct position at) {
    for (size_t steps = 0; steps < MAX_STACK_DEPTH; steps++) {
        if (rulebook_is_generated(walker->book, at.place.module))
            return python_lines_bytecode(walker->abi, &at.frame);
        const struct rule *rule = rulebook_rule(walker->book, at.place.site);
        if (rulebook_return_site(walker->book, at.place.site) != RETURN_SITE_GOOD ||
            at.frame.registers[walker->abi->stack_pointer] % CALL_ALIGNMENT)
            return false;
        if (rule->kind != RULE_OFFSETS && rule->kind != RULE_EXPRESSIONS)
            return rule->kind == RULE_ROOT;
        enum step step = advance(walker, rule, 0, &at);
        if (step != STEP_DONE)
            return step == STEP_ROOT;
    }
    return false;
}

// The caller's frame pointer matters only if its unwind info asks for it. It is then among the
// first registers that were pushed, or was left alone.
static bool accept_with_frame_pointer(struct walker *walker, struct position caller) {
    enum { PUSHES_TRIED = 2 };
    const struct abi *abi = walker->abi;
    uint64_t slot = caller.frame.registers[abi->stack_pointer] - WORD_SIZE;
    for (uint64_t pushes = 0; !is_sound_caller(walker, caller); pushes++) {
        if (pushes > PUSHES_TRIED)
            return false;
        caller.frame.known_registers |= register_bit(abi->frame_pointer);
        caller.frame.registers[abi->frame_pointer] = walker->at.frame.registers[abi->frame_pointer];
        if (pushes < PUSHES_TRIED)
            frame_restore(&caller.frame, abi->frame_pointer, slot - (pushes + 1) * WORD_SIZE);
    }
    walker->at = caller;
    return true;
}

// oneDNN's kernels keep no frame pointer, and tell nobody of their code unless asked. Only a
// pointer can call such code, so this seeks the nearest return address that follows an indirect
// call. It gives way to a frame pointer that it comes to.
static bool guess_by_search(struct walker *walker) {
    enum { FARTHEST = 2048 };
    const struct abi *abi = walker->abi;
    uint64_t top = walker->at.frame.registers[abi->stack_pointer];
    if (abi->architecture != ARCH_X86_64 || walker->at.frame.pc_flags & LOCATION_RETURN ||
        !rulebook_is_generated(walker->book, walker->at.place.module))
        return false;
    struct position caller = walker->at;
    caller.frame.is_precise = false;
    caller.frame.pc_flags = LOCATION_RETURN | LOCATION_GUESSED;
    caller.frame.known_registers = register_bit(abi->stack_pointer);
    for (uint64_t above = (top + WORD_SIZE + CALL_ALIGNMENT - 1) / CALL_ALIGNMENT * CALL_ALIGNMENT;
         above - top <= FARTHEST &&
         frame_read(&walker->at.frame, above - WORD_SIZE, &caller.frame.pc) == STEP_DONE;
         above += CALL_ALIGNMENT) {
        caller.frame.registers[abi->stack_pointer] = above;
        caller.place = resolve(walker, caller.frame.pc, caller.frame.pc_flags);
        if (above - 2 * (uint64_t)WORD_SIZE == walker->at.frame.registers[abi->frame_pointer])
            return false;
        if (caller.place.site && rulebook_follows_indirect_call(walker->book, caller.place.site) &&
            accept_with_frame_pointer(walker, caller))
            return true;
    }
    return false;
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
    if (rule->kind == RULE_GENERATED && guess_by_search(walker))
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

enum step step_with_care(struct walker *walker, const struct rule *rule) {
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
