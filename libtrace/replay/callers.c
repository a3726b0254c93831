#include "libtrace/replay/callers.h"

#include "libtrace/replay/kept.h"

enum { CACHE_BITS = 15, FLAG_BITS = 3, LOWEST_USER_ADDRESS = 4096, USER_ADDRESS_BITS = 52 };

struct cached_place {
    uint64_t address, tag;
    struct place place;
};

struct callers {
    struct replay *replay;
    struct unwinder *unwinder;
    struct process *process; // of the sample at hand
    struct stack_builder builder;
    struct walk walk;
    struct kept_snapshot kept;
    ARRAY(struct mapping) kept_mappings;
    struct cached_place cache[1 << CACHE_BITS];
};

struct callers *callers_create(struct replay *replay, struct unwinder *unwinder) {
    struct callers *callers = NEW(struct callers);
    callers->replay = replay;
    callers->unwinder = unwinder;
    return callers;
}

void callers_destroy(struct callers *callers) {
    stack_builder_deinit(&callers->builder);
    array_deinit(&callers->kept_mappings);
    free(callers);
}

static __attribute__((noinline)) struct place
look_up(struct callers *callers, const struct image *image, uint64_t address, uint32_t flags) {
    struct mapping mapping;
    if (!replay_find(callers->process, image, address - (flags & LOCATION_RETURN), &mapping))
        return (struct place){0};
    return place_in_mapping(callers->replay->trace, &mapping, address, flags);
}

// A miss is not cached, so a new mapping that replaces nothing leaves the cache good.
static inline struct place resolve(struct callers *callers, const struct image *image,
                                   uint64_t address, uint32_t flags) {
    uint64_t tag = image->version << FLAG_BITS | flags;
    struct cached_place *cached =
        &callers->cache[((address + flags) * 0x9e3779b97f4a7c15) >> (64 - CACHE_BITS)];
    if (cached->address == address && cached->tag == tag)
        return cached->place;
    struct place place = look_up(callers, image, address, flags);
    if (place.location)
        *cached = (struct cached_place){address, tag, place};
    return place;
}

static struct place resolve_for_unwinder(void *context, uint64_t address, uint32_t flags) {
    struct callers *callers = context;
    return resolve(callers, &callers->process->image, address, flags);
}

static inline bool push(struct callers *callers, const struct image *image, uint64_t address,
                        uint32_t flags) {
    struct place place = resolve(callers, image, address, flags);
    if (place.location)
        stack_builder_push(&callers->builder, place.location, place.bias);
    return place.location;
}

static enum reason push_bare(struct callers *callers, uint64_t address, uint32_t flags,
                             enum reason why) {
    struct location_facts facts = {.offset = address, .flags = flags, .no_module = why};
    stack_builder_push(&callers->builder, trace_add_location(callers->replay->trace, facts), 0);
    return why;
}

static enum reason unmapped(const struct callers *callers, enum reason otherwise) {
    return callers->replay->records_lost ? REASON_MAPPING_LOST : otherwise;
}

// Lost records do not explain an address at which no code can ever have been mapped.
static enum reason unmapped_caller(const struct callers *callers, uint64_t address) {
    bool possible = address >= LOWEST_USER_ADDRESS && address >> USER_ADDRESS_BITS == 0;
    return possible ? unmapped(callers, REASON_BAD_ADDRESS) : REASON_BAD_ADDRESS;
}

static void push_kernel(struct callers *callers, struct chain chain) {
    uint32_t flags = LOCATION_KERNEL;
    for (uint64_t address = chain.ip; address; address = cursor_u64(&chain.callers)) {
        if (!push(callers, &callers->replay->kernel, address, flags))
            push_bare(callers, address, flags, REASON_KERNEL_GENERATED_CODE);
        flags = LOCATION_KERNEL | LOCATION_RETURN;
    }
}

// Until exec returns, the registers are still the old program's, and its stack is gone.
static bool push_mid_exec(struct callers *callers, uint64_t ip) {
    struct process *process = callers->process;
    struct place old = resolve(callers, &process->replaced, ip, 0);
    struct place new = resolve(callers, &process->image, ip, 0);
    if (new.location && !old.location)
        return false;
    if (old.location && (!new.location || new.location == old.location))
        stack_builder_push(&callers->builder, old.location, old.bias);
    else
        push_bare(callers, ip, 0, REASON_MID_EXEC);
    return true;
}

static enum reason push_user_chain(struct callers *callers, struct cursor chain, enum reason end) {
    const struct image *image = &callers->process->image;
    for (uint64_t address; (address = cursor_u64(&chain));) {
        // Whatever the kernel read after an address that is not code is junk too.
        if (!push(callers, image, address, LOCATION_RETURN))
            return push_bare(callers, address, LOCATION_RETURN, unmapped_caller(callers, address));
    }
    return end;
}

static enum reason push_user(struct callers *callers, const struct recorded_stack *recorded) {
    struct process *process = callers->process;
    uint64_t ip = recorded->user.ip;
    if (process->in_exec) {
        if (recorded->kernel.present && push_mid_exec(callers, ip))
            return REASON_MID_EXEC;
        replay_finish_exec(process);
    }
    if (recorded->snapshot && resolve(callers, &process->image, ip, 0).location) {
        struct code_space space = {resolve_for_unwinder, callers,
                                   unmapped(callers, REASON_BAD_ADDRESS)};
        unwinder_walk(callers->unwinder, recorded->snapshot, &space, &callers->builder,
                      &callers->walk);
        return callers->walk.end;
    }
    if (!push(callers, &process->image, ip, 0)) {
        enum reason why = push_bare(callers, ip, 0, unmapped(callers, REASON_NO_MAPPING));
        if (recorded->snapshot)
            return why;
    }
    if (!recorded->call_site_count)
        return push_user_chain(callers, recorded->user.callers, recorded->end);
    for (size_t i = 0; i < recorded->call_site_count; i++)
        if (!push(callers, &process->image, recorded->call_sites[i], 0))
            return unmapped(callers, REASON_BAD_ADDRESS);
    return recorded->end;
}

void callers_resolve(struct callers *callers, struct task_ids task,
                     const struct recorded_stack *recorded, struct sample *sample) {
    const struct replay_thread *thread = replay_thread(callers->replay, task);
    sample->thread = thread->id;
    callers->process = thread->process;
    callers->walk.wanted = 0;
    stack_builder_truncate(&callers->builder, 0);

    enum reason end = recorded->end;
    if (recorded->guest.present)
        push_bare(callers, recorded->guest.ip, 0, REASON_GUEST_CODE);
    if (recorded->kernel.present)
        push_kernel(callers, recorded->kernel);
    if (recorded->user.present)
        end = push_user(callers, recorded);
    sample->stack = trace_add_stack(callers->replay->trace, &callers->builder, end);
    sample->placement = trace_add_placement(callers->replay->trace, &callers->builder);
}

static void keep_mapping_at(struct callers *callers, uint64_t word) {
    uint64_t address = unwinder_plain_address(callers->walk.resume.architecture, word);
    const struct process *process = callers->process;
    struct mapping mapping;
    // A return address may be the first byte after its mapping.
    if (replay_find(process, &process->image, address, &mapping) ||
        replay_find(process, &process->image, address - 1, &mapping))
        array_push(&callers->kept_mappings, mapping);
}

const struct kept_snapshot *callers_keep(struct callers *callers) {
    if (!callers->walk.wanted)
        return NULL;
    const struct snapshot *snapshot = &callers->walk.resume;
    callers->kept_mappings.count = 0;
    keep_mapping_at(callers, snapshot->pc);
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (snapshot->known_registers >> number & 1)
            keep_mapping_at(callers, snapshot->registers[number]);
    struct cursor words = cursor_over(snapshot->stack, snapshot->stack_size);
    for (cursor_take(&words, -snapshot->stack_address % 8); words.left;)
        keep_mapping_at(callers, cursor_u64(&words));
    struct mapping *mappings = callers->kept_mappings.items;
    callers->kept = (struct kept_snapshot){
        .snapshot = *snapshot,
        .depth = callers->walk.resume_depth,
        .mappings = mappings,
        .mapping_count = mappings_sort_distinct(mappings, callers->kept_mappings.count)};
    return &callers->kept;
}
