#include "libtrace/unwind/unwinder.h"

#include "libtrace/unwind/rulebook.h"

// The most that perf can copy of a stack, and more than any signal frame takes.
enum { LARGEST_COPY = 1 << 16 };

struct unwinder {
    struct rulebook books[ARCH_COUNT];
};

// One frame of a walk. Where its stack pointer is not known, the register holds a lower bound.
struct position {
    struct snapshot frame;
    struct place place;
    bool has_stalled; // the step that led here left the stack pointer where it was
};

struct walker {
    struct rulebook *book;
    const struct abi *abi;
    const struct code_space *space;
    struct stack_builder *builder;
    struct walk *walk;
    struct position at;
    uint64_t prefetched; // bytes of the stack
};

struct unwinder *unwinder_create(struct trace *trace, struct finder *finder,
                                 struct symbolizer *symbolizer, struct jit_names *jit_names) {
    struct unwinder *unwinder = NEW(struct unwinder);
    for (enum architecture each = 0; each < ARCH_COUNT; each++) {
        unwinder->books[each] = (struct rulebook){.trace = trace,
                                                  .finder = finder,
                                                  .symbolizer = symbolizer,
                                                  .jit_names = jit_names,
                                                  .abi = abi_of(each)};
        if (abi_of(each))
            rulebook_init(&unwinder->books[each]);
    }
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

static struct place resolve(const struct walker *walker, uint64_t address, uint32_t flags) {
    return walker->space->resolve(walker->space->context, address, flags);
}

// Notes that the walk should be taken up again at the last frame, once there is more for a module.
static void want_file(struct walker *walker, location_id location) {
    struct walk *walk = walker->walk;
    if (walk->wanted)
        return;
    walk->wanted = trace_location(walker->book->trace, location)->facts.module;
    walk->resume_depth = walker->builder->locations.count - 1;
    struct snapshot *resume = &walk->resume;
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

// Moves to the caller by a rule. The stack pointer rises at every other step at least, so a walk
// cannot go round in circles. On failure the position is spoilt.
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
    frame->pc &= abi->address_mask;
    frame->pc_flags = is_signal ? flags : flags | LOCATION_RETURN;
    // Some runtimes mark the first frame of a thread with a return address of 0.
    if (!frame->pc && !is_signal)
        return STEP_ROOT;
    at->place = resolve(walker, frame->pc, frame->pc_flags);
    if (!at->place.location)
        return STEP_UNMAPPED;
    return is_signal && after - before - 1 >= LARGEST_COPY ? STEP_OTHER_STACK : STEP_DONE;
}

// Moves to `caller` if it can be one. Leaves the walker where it is otherwise.
static enum step accept(struct walker *walker, const struct position *caller) {
    enum landing landing = rulebook_landing(walker->book, caller->place.location);
    if (landing == LANDING_BAD)
        return STEP_UNKNOWN;
    if (landing == LANDING_FILE_MISSING)
        want_file(walker, caller->place.location);
    walker->at = *caller;
    return STEP_DONE;
}

static enum step guess(struct walker *walker, const struct rule *rule, struct position caller) {
    enum step step = advance(walker, rule, LOCATION_GUESSED, &caller);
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
    // So far up, it is more likely not to be a frame pointer at all.
    return step == STEP_PAST_COPY && distance >= LARGEST_COPY ? STEP_UNKNOWN : step;
}

// Without a map, a trampoline is known by its caller. One that has set the frame pointer is left
// to that rule.
static bool guess_python_trampoline(struct walker *walker) {
    const struct abi *abi = walker->abi;
    const struct snapshot *frame = &walker->at.frame;
    if (!(frame->pc_flags & LOCATION_RETURN) ||
        frame->registers[abi->frame_pointer] == frame->registers[abi->stack_pointer])
        return false;
    struct position caller = walker->at;
    return advance(walker, walker->book->python_trampoline, LOCATION_GUESSED, &caller) ==
               STEP_DONE &&
           rulebook_is_in_python(walker->book, caller.place.location) &&
           accept(walker, &caller) == STEP_DONE;
}

// For when the code that a handler returns to is not at hand, as in the vdso of another kernel.
static bool is_at_signal_frame(const struct walker *walker) {
    const struct abi *abi = walker->abi;
    const struct snapshot *frame = &walker->at.frame;
    uint64_t word, address = frame->registers[abi->stack_pointer] + abi->signal_magic_offset;
    return abi->signal_magic && frame_knows(frame, abi->stack_pointer) &&
           frame_read(frame, address, &word) == STEP_DONE && word == abi->signal_magic;
}

static enum step step_without_rule(struct walker *walker, const struct rule *rule) {
    if (rule->flags & RULE_WANTS_FILE)
        want_file(walker, walker->at.place.location);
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

// A handler or a coroutine returns to the first instruction of a function, which is not to be
// looked up before it.
static void name_uncalled_frame(struct walker *walker) {
    const struct snapshot *frame = &walker->at.frame;
    struct place place = resolve(walker, frame->pc, frame->pc_flags & ~(uint32_t)LOCATION_RETURN);
    if (place.location) {
        stack_builder_truncate(walker->builder, walker->builder->locations.count - 1);
        stack_builder_push(walker->builder, place.location, place.bias);
    }
}

static enum step step_with_care(struct walker *walker, const struct rule *rule) {
    const struct snapshot *frame = &walker->at.frame;
    if (rule->flags & (RULE_SIGNAL | RULE_UNCALLED))
        name_uncalled_frame(walker);
    if (rule->kind == RULE_ROOT ||
        (rule->flags & RULE_AFTER_CLONE && frame_knows(frame, 0) && !frame->registers[0]))
        return STEP_ROOT;
    if (rule->kind != RULE_OFFSETS && rule->kind != RULE_EXPRESSIONS)
        return step_without_rule(walker, rule);
    if (rule->cfa_register == walker->abi->stack_pointer && !frame_knows(frame, rule->cfa_register))
        return guess_stack_pointer(walker, rule);
    if (!(rule->flags & RULE_GUESS))
        return advance(walker, rule, 0, &walker->at);
    enum step step = guess(walker, rule, walker->at);
    if (step == STEP_UNKNOWN && rule->flags & RULE_WANTS_FILE)
        want_file(walker, walker->at.place.location);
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

// Pushes the frame that the walker is at, and its callers.
static enum step push_frames(struct walker *walker) {
    struct position *at = &walker->at;
    enum step step = STEP_DONE;
    while (step == STEP_DONE || step == STEP_OTHER_STACK) {
        if (walker->builder->locations.count >= MAX_STACK_DEPTH)
            return STEP_TOO_DEEP;
        stack_builder_push(walker->builder, at->place.location, at->place.bias);
        if (step == STEP_OTHER_STACK || !walker->abi)
            return walker->abi ? step : STEP_UNKNOWN;
        prefetch_stack(walker);
        const struct rule *rule = rulebook_rule(walker->book, at->place.location);
        if (rule->kind == RULE_OTHER_STACK)
            return STEP_OTHER_STACK;
        bool is_plain = rule->kind == RULE_OFFSETS && !rule->flags &&
                        frame_knows(&at->frame, rule->cfa_register);
        step = is_plain ? advance(walker, rule, 0, at) : step_with_care(walker, rule);
    }
    return step;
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
        return walker->space->unmapped;
    case STEP_OTHER_STACK:
        return REASON_OTHER_STACK;
    case STEP_TOO_DEEP:
        return REASON_DEPTH_LIMIT;
    default:
        return REASON_NO_UNWIND_INFO;
    }
}

void unwinder_walk(struct unwinder *unwinder, const struct snapshot *snapshot,
                   const struct code_space *space, struct stack_builder *builder,
                   struct walk *walk) {
    const struct abi *abi = abi_of(snapshot->architecture);
    struct walker walker = {.book = &unwinder->books[abi ? abi->architecture : ARCH_OTHER],
                            .abi = abi,
                            .space = space,
                            .builder = builder,
                            .walk = walk,
                            .at.frame = *snapshot};
    if (abi && !frame_knows(snapshot, abi->stack_pointer))
        walker.at.frame.registers[abi->stack_pointer] = snapshot->stack_address;
    walker.at.place = resolve(&walker, snapshot->pc, snapshot->pc_flags);
    walk->wanted = 0;
    walk->end = end_of(&walker, walker.at.place.location ? push_frames(&walker) : STEP_UNMAPPED);
    if (walk->end == REASON_ROOT)
        walk->wanted = 0;
}
