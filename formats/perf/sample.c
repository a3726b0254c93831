#include "formats/perf/sample.h"

#include "formats/perf/abi.h"

enum { REGISTERS_64_BIT = 2, BRANCH_SIZE = 24, NO_NUMBER = -1 };

struct register_layout {
    const char *names[2];
    uint64_t usual_mask; // what --call-graph dwarf asks for
    unsigned pc, sp;     // by perf's numbers
    int8_t dwarf_numbers[REGISTER_COUNT];
};

static const struct register_layout layouts[ARCH_COUNT] = {
    [ARCH_X86_64] = {{"x86_64", "amd64"}, 0xff0fff, 8, 7, {0,  3,  2,  1,  4,  5,  6,  7,
                                                           -1, -1, -1, -1, -1, -1, -1, -1,
                                                           8,  9,  10, 11, 12, 13, 14, 15,
                                                           -1, -1, -1, -1, -1, -1, -1, -1}},
    [ARCH_AARCH64] = {{"aarch64", "arm64"}, 0x1ffffffff, 32, 31, {0,  1,  2,  3,  4,  5,  6,  7,
                                                                  8,  9,  10, 11, 12, 13, 14, 15,
                                                                  16, 17, 18, 19, 20, 21, 22, 23,
                                                                  24, 25, 26, 27, 28, 29, 30, 31}},
};

enum architecture perf_architecture(const char *name, const struct perf_events *events) {
    for (enum architecture each = ARCH_OTHER + 1; each < ARCH_COUNT; each++) {
        const struct register_layout *layout = &layouts[each];
        if (strcmp(name, layout->names[0]) == 0 || strcmp(name, layout->names[1]) == 0)
            return each;
        ARRAY_EACH(event, &events->list)
            if (!*name && (event->user_registers & 0x1ffffffff) == layout->usual_mask)
                return each;
    }
    return ARCH_OTHER;
}

static inline uint64_t optional(struct cursor *cursor, uint64_t present) {
    return present ? cursor_u64(cursor) : 0;
}

static struct cursor split_counters(uint64_t format, struct cursor *body) {
    uint64_t words = 1U + !!(format & READ_ID) + !!(format & READ_LOST);
    uint64_t times = 0U + !!(format & READ_TIME_ENABLED) + !!(format & READ_TIME_RUNNING);
    if (!(format & READ_GROUP))
        return cursor_split(body, words + times, 8);
    uint64_t count = cursor_u64(body);
    cursor_take(body, times * 8);
    return cursor_split(body, count, words * 8);
}

bool perf_sample_next_counter(const struct perf_event *event, struct perf_sample *sample,
                              uint64_t *id, uint64_t *value) {
    if (!sample->counters.left)
        return false;
    *value = cursor_u64(&sample->counters);
    if (!(event->read_format & READ_GROUP)) {
        optional(&sample->counters, event->read_format & READ_TIME_ENABLED);
        optional(&sample->counters, event->read_format & READ_TIME_RUNNING);
    }
    *id = cursor_u64(&sample->counters);
    optional(&sample->counters, event->read_format & READ_LOST);
    return true;
}

// Takes the entries up to the next change of mode, and counts the addresses among them. powerpc
// repeats the marker of the same mode at each signal frame and interrupt frame.
static inline struct cursor split_mode(struct cursor *entries, int64_t context, uint32_t *depth) {
    size_t count = 0, markers = 0;
    for (; count < entries->left / 8; count++) {
        uint64_t word = cursor_word(*entries, count);
        if (!chain_word_is_marker(word))
            continue;
        if (word != (uint64_t)context)
            break;
        markers++;
    }
    *depth += (uint32_t)(count - markers);
    return cursor_split(entries, count, 8);
}

// The kernel writes a lone 0 where a task has no registers of that mode.
static void take_chain(struct chain *chain, struct cursor entries) {
    uint64_t ip = cursor_u64(&entries);
    while (chain_word_is_marker(ip))
        ip = cursor_u64(&entries);
    if (ip)
        *chain = (struct chain){.present = true, .ip = ip, .callers = entries};
}

// Where the event leaves the limit to kernel.perf_event_max_stack, the recording does not have it.
// It is then at least the deepest chain, and taken to be no lower than its default.
static bool is_at_depth_limit(const struct perf_event *event, uint32_t depth) {
    return event->max_stack ? depth == event->max_stack
                            : depth >= DEFAULT_MAX_STACK && depth >= event->deepest_chain;
}

static struct chain *chain_of_mode(struct recorded_stack *stack, uint16_t misc) {
    switch (misc & MODE_MASK) {
    case MODE_KERNEL:
        return &stack->kernel;
    case MODE_HYPERVISOR:
    case MODE_GUEST_KERNEL:
    case MODE_GUEST_USER:
        return &stack->guest;
    default:
        return &stack->user;
    }
}

static void decode_call_chain(const struct perf_event *event, struct cursor entries,
                              struct perf_sample *sample) {
    struct recorded_stack *stack = &sample->stack;
    // --call-graph dwarf excludes the user chain too, and takes a snapshot in its place.
    bool user_left_out =
        (event->flags & ATTR_EXCLUDE_CALLCHAIN_USER) && !(event->sample_type & SAMPLE_STACK_USER);
    for (int64_t context = CONTEXT_USER; entries.left; context = (int64_t)cursor_u64(&entries)) {
        if (context == CONTEXT_USER_DEFERRED) {
            user_left_out = true;
            sample->cookie = entries.left ? cursor_u64(&entries) : 0;
        }
        struct cursor part = split_mode(&entries, context, &sample->chain_depth);
        if (context == CONTEXT_KERNEL || context == CONTEXT_USER)
            take_chain(context == CONTEXT_KERNEL ? &stack->kernel : &stack->user, part);
    }
    if (is_at_depth_limit(event, sample->chain_depth))
        stack->end = REASON_DEPTH_LIMIT;
    else if (user_left_out)
        stack->end = REASON_USER_STACK_MISSING;
    else
        stack->end = stack->kernel.present && !stack->user.present ? REASON_ROOT : REASON_CHAIN_END;
}

static void decode_branches(const struct perf_event *event, struct cursor *body,
                            struct perf_sample *sample) {
    uint64_t count = cursor_u64(body);
    optional(body, event->branch_type & BRANCH_HW_INDEX);
    struct cursor branches = cursor_split(body, count, BRANCH_SIZE);
    if (event->branch_type & BRANCH_COUNTERS)
        cursor_split(body, count, 8);
    if (!(event->branch_type & BRANCH_CALL_STACK) || !count)
        return;
    struct recorded_stack *stack = &sample->stack;
    for (; branches.left && stack->call_site_count < LBR_DEPTH; cursor_take(&branches, 16))
        sample->call_sites[stack->call_site_count++] = cursor_u64(&branches);
    stack->call_sites = sample->call_sites;
    stack->end = count >= LBR_DEPTH ? REASON_DEPTH_LIMIT : REASON_CHAIN_END;
}

// Returns the ABI of the registers, which is 0 for a task that has none.
static uint64_t decode_registers(const struct perf_event *event, enum architecture architecture,
                                 struct cursor *body, struct snapshot *snapshot) {
    const struct register_layout *layout = &layouts[architecture];
    uint64_t abi = cursor_u64(body);
    *snapshot = (struct snapshot){.architecture = architecture};
    for (uint64_t mask = abi ? event->user_registers : 0; mask; mask &= mask - 1) {
        unsigned number = (unsigned)__builtin_ctzll(mask);
        uint64_t value = cursor_u64(body);
        if (architecture == ARCH_OTHER)
            continue;
        if (number == layout->pc)
            snapshot->pc = value;
        if (number == layout->sp)
            snapshot->stack_address = value;
        if (number < REGISTER_COUNT && layout->dwarf_numbers[number] != NO_NUMBER) {
            snapshot->registers[layout->dwarf_numbers[number]] = value;
            snapshot->known_registers |= 1U << layout->dwarf_numbers[number];
        }
    }
    return abi;
}

static void decode_snapshot(const struct perf_event *event, enum architecture architecture,
                            struct cursor *body, struct perf_sample *sample) {
    struct snapshot *snapshot = &sample->snapshot;
    uint64_t abi = decode_registers(event, architecture, body, snapshot);
    if (!(event->sample_type & SAMPLE_STACK_USER)) {
        if (architecture == ARCH_AARCH64 && abi == REGISTERS_64_BIT &&
            event->sample_type & SAMPLE_CALLCHAIN &&
            snapshot->known_registers >> AARCH64_LINK_REGISTER & 1)
            sample->stack.link = snapshot->registers[AARCH64_LINK_REGISTER];
        return;
    }
    uint64_t room = cursor_u64(body);
    snapshot->stack = cursor_take(body, room);
    snapshot->stack_size = optional(body, room);
    snapshot->stack_is_cut = snapshot->stack_size == room;
    if (snapshot->stack_size > room)
        cursor_fail(body);
    if (!abi)
        return;
    struct recorded_stack *stack = &sample->stack;
    if (snapshot->pc && !stack->user.present)
        stack->user = (struct chain){.present = true, .ip = snapshot->pc};
    if (snapshot->pc && abi == REGISTERS_64_BIT)
        stack->snapshot = snapshot;
    else if (!stack->user.callers.left)
        stack->end = abi == REGISTERS_64_BIT && architecture != ARCH_OTHER
                         ? REASON_NO_UNWIND_INFO
                         : REASON_OTHER_ARCHITECTURE;
}

// A software event may be asked to be precise too, but its registers are never late.
static bool is_precise(const struct perf_event *event, uint16_t misc) {
    bool was_asked = event->flags >> ATTR_PRECISE_SHIFT & 3 && event->type != TYPE_SOFTWARE &&
                     event->type != TYPE_TRACEPOINT;
    return (misc & MODE_MASK) == MODE_USER && (was_asked || misc & MISC_EXACT_IP);
}

void perf_sample_add_user_chain(struct perf_sample *sample, struct cursor entries) {
    struct recorded_stack *stack = &sample->stack;
    struct chain chain = {0};
    take_chain(&chain, entries);
    if (!chain.present)
        return;
    chain.ip = stack->user.present ? stack->user.ip : chain.ip;
    stack->user = chain;
    stack->end = REASON_CHAIN_END;
}

// Since perf 6.16, a BPF program writes these while another thread runs, so the waiting one's facts
// are in the raw data. The chain may be padded with zeroes.
static bool decode_off_cpu(const struct perf_event *event, struct perf_sample *sample) {
    struct cursor raw = sample->raw;
    sample->task.pid = (int32_t)cursor_u32(&raw);
    sample->task.tid = (int32_t)cursor_u32(&raw);
    sample->period = cursor_u64(&raw);
    struct cursor chain = cursor_split(&raw, cursor_u64(&raw), 8);
    size_t used = 0;
    for (struct cursor rest = chain; rest.left && cursor_u64(&rest);)
        used += 8;
    chain.left = used;
    sample->stack = (struct recorded_stack){0};
    sample->cookie = sample->chain_depth = 0;
    decode_call_chain(event, chain, sample);
    return !raw.overrun;
}

bool perf_sample_decode(const struct perf_event *event, enum architecture architecture,
                        uint16_t misc, struct cursor body, struct perf_sample *sample) {
    uint64_t fields = event->sample_type;
    optional(&body, fields & SAMPLE_IDENTIFIER);
    uint64_t ip = optional(&body, fields & SAMPLE_IP);
    sample->task.pid = fields & SAMPLE_TID ? (int32_t)cursor_u32(&body) : NOT_RECORDED;
    sample->task.tid = fields & SAMPLE_TID ? (int32_t)cursor_u32(&body) : NOT_RECORDED;
    sample->time = optional(&body, fields & SAMPLE_TIME);
    sample->prefix.address = optional(&body, fields & SAMPLE_ADDR);
    optional(&body, fields & SAMPLE_ID);
    optional(&body, fields & SAMPLE_STREAM_ID);
    sample->cpu = fields & SAMPLE_CPU ? (int32_t)cursor_u64(&body) : NOT_RECORDED;
    sample->period = fields & SAMPLE_PERIOD          ? cursor_u64(&body)
                     : event->flags & ATTR_FREQUENCY ? 1
                                                     : event->period;
    sample->counters = cursor_over(NULL, 0);
    if (fields & SAMPLE_READ) {
        struct cursor counters = split_counters(event->read_format, &body);
        if (event->read_format & READ_ID)
            sample->counters = counters;
    }

    sample->stack = (struct recorded_stack){.end = REASON_NO_CALL_CHAINS};
    sample->cookie = sample->chain_depth = 0;
    if (fields & SAMPLE_CALLCHAIN) {
        uint64_t count = cursor_u64(&body);
        decode_call_chain(event, cursor_split(&body, count, 8), sample);
    }
    if (fields & SAMPLE_IP) {
        struct chain *leaf = chain_of_mode(&sample->stack, misc);
        leaf->present = true;
        leaf->ip = ip;
    }
    sample->raw = cursor_split(&body, fields & SAMPLE_RAW ? cursor_u32(&body) : 0, 1);
    if (fields & SAMPLE_BRANCH_STACK)
        decode_branches(event, &body, sample);
    if (fields & SAMPLE_REGS_USER) {
        decode_snapshot(event, architecture, &body, sample);
        sample->snapshot.is_precise = is_precise(event, misc);
    }
    // All later fields, and any that newer kernels add, come after what we use.
    sample->prefix.weight = fields & SAMPLE_WEIGHT          ? cursor_u64(&body)
                            : fields & SAMPLE_WEIGHT_STRUCT ? cursor_u32(&body)
                                                            : 0;
    return !body.overrun &&
           (!event->is_off_cpu || !(fields & SAMPLE_RAW) || decode_off_cpu(event, sample));
}
