#include "libtrace/unwind/unwinder.h"

#include "libtrace/unwind/walker.h"

enum { LOWEST_USER_ADDRESS = 4096, USER_ADDRESS_BITS = 52 };

struct unwinder {
    struct unwind_info info;
    struct rulebook books[ARCH_COUNT];
    ARRAY(struct mapping) suspended_mappings;
    struct sites sites;
};

struct unwinder *unwinder_create(struct unwind_info info) {
    struct unwinder *unwinder = allocate_table(1, sizeof *unwinder);
    unwinder->info = info;
    for (enum architecture each = 0; each < ARCH_COUNT; each++)
        rulebook_init(&unwinder->books[each], abi_of(each), &unwinder->info, &unwinder->sites);
    return unwinder;
}

void unwinder_destroy(struct unwinder *unwinder) {
    for (size_t i = 0; i < ARCH_COUNT; i++)
        rulebook_deinit(&unwinder->books[i]);
    array_deinit(&unwinder->suspended_mappings);
    sites_deinit(&unwinder->sites);
    free(unwinder);
}

void unwinder_reconsider(struct unwinder *unwinder) {
    for (size_t i = 0; i < ARCH_COUNT; i++)
        rulebook_reconsider(&unwinder->books[i]);
}

const struct sites *unwinder_sites(const struct unwinder *unwinder) {
    return &unwinder->sites;
}

// False, with nothing pushed, if no code is mapped at the address.
static inline bool push(const struct unwinding *unwinding, const struct image *image,
                        uint64_t address, uint32_t flags) {
    struct place place = sites_place(unwinding->sites, image, address, flags);
    if (place.site)
        unwinding_push(unwinding, place, NULL);
    return place.site;
}

// Pushes an address without a module, and returns the reason for that.
static enum reason push_bare(const struct unwinding *unwinding, uint64_t address, uint32_t flags,
                             enum reason why) {
    struct location_facts facts = {.offset = address, .flags = flags, .no_module = why};
    unwinding_push(unwinding, (struct place){.site = sites_add(unwinding->sites, facts)}, NULL);
    return why;
}

// Takes the next address of a chain, or 0, and says whether it is a return address.
static inline uint64_t take_caller(struct cursor *callers, uint32_t *flags) {
    uint64_t word = cursor_u64(callers);
    for (*flags = LOCATION_RETURN; chain_word_is_marker(word); *flags = 0)
        word = cursor_u64(callers);
    return word;
}

static void push_kernel_chain(const struct unwinding *unwinding, struct chain chain) {
    uint32_t flags = 0;
    for (uint64_t address = chain.ip; address; address = take_caller(&chain.callers, &flags))
        if (!push(unwinding, &unwinding->raw->kernel, address, flags | LOCATION_KERNEL))
            push_bare(unwinding, address, flags | LOCATION_KERNEL, REASON_KERNEL_GENERATED_CODE);
}

// Lost records do not explain an address at which no code can ever have been mapped.
static enum reason why_caller_is_unmapped(const struct unwinding *unwinding, uint64_t address) {
    bool possible = address >= LOWEST_USER_ADDRESS && address >> USER_ADDRESS_BITS == 0;
    return possible ? unwinding_unmapped(unwinding, REASON_BAD_ADDRESS) : REASON_BAD_ADDRESS;
}

static bool is_code(const struct image *image, uint64_t address, uint32_t flags) {
    struct mapping unused;
    return image_find(image, address - (flags & LOCATION_RETURN), &unused);
}

// The usual case of push_chain, from a place that is LOCATION_CHAINED: pushes frames while the
// cache has such a place for their caller, and returns the place at which that ends.
static inline struct place push_cached(const struct unwinding *unwinding, struct place place,
                                       uint64_t *address, uint32_t *flags, struct cursor *callers) {
    const uint32_t chained = LOCATION_RETURN | LOCATION_CHAINED;
    const uint64_t tag = sites_cache_tag(&unwinding->raw->user, chained);
    const struct cursor words = *callers;
    struct raw_stack *stack = unwinding->stack;
    struct sites *sites = unwinding->sites;
    size_t count = 0, most = words.left / sizeof *address;
    array_reserve(&stack->places, stack->places.count + most + 1);
    struct place *places = stack->places.items + stack->places.count;
    places[0] = place;
    for (; count < most; count++) {
        uint64_t next = cursor_word(words, count);
        const struct cached_place *cached = sites_cache_slot(sites, next, chained);
        if (cached->address != next || cached->tag != tag || chain_word_is_marker(next))
            break;
        places[count + 1] = cached->place;
    }
    if (count) {
        *address = cursor_word(words, count - 1);
        *flags = LOCATION_RETURN;
    }
    stack->places.count += count;
    cursor_take(callers, count * sizeof *address);
    return places[count];
}

// Pushes the frame at an address, and then the callers. A frame is LOCATION_CHAINED if the next one
// is code, which the cache can tell as a rule. A leaf may be in no mapping, for the reason
// `unmapped`.
static enum reason push_chain(const struct unwinding *unwinding, uint64_t address, uint32_t flags,
                              struct cursor callers, enum reason unmapped) {
    struct sites *sites = unwinding->sites;
    const struct image *image = &unwinding->raw->user;
    struct place place = {0};
    do {
        if (place.site && !unwinding->visitor)
            place = push_cached(unwinding, place, &address, &flags, &callers);
        uint32_t next_flags;
        uint64_t next = take_caller(&callers, &next_flags);
        struct place next_place =
            sites_cached_place(sites, image, next, next_flags | LOCATION_CHAINED);
        bool is_chained = next && (next_place.site || is_code(image, next, next_flags));
        if (!is_chained || !place.site)
            place =
                sites_place(sites, image, address, is_chained ? flags | LOCATION_CHAINED : flags);
        if (place.site)
            unwinding_push(unwinding, place, NULL);
        else
            push_bare(unwinding, address, flags, unmapped);
        // Whatever the kernel read after an address that is not code is junk too.
        if (next && !is_chained)
            return push_bare(unwinding, next, next_flags, why_caller_is_unmapped(unwinding, next));
        address = next;
        flags = next_flags;
        place = next_place;
    } while (address);
    return unwinding->raw->stack.end;
}

// Keeps the link register, for a run that has the file which tells whether it holds the caller.
static void want_leaf_file(const struct unwinding *unwinding, const struct abi *abi,
                           module_id module, uint64_t link) {
    struct raw_stack *stack = unwinding->stack;
    stack->wanted = module;
    stack->resume_depth = unwinding->raw->frames_known + stack->places.count;
    stack->resume = (struct snapshot){.architecture = abi->architecture,
                                      .pc = unwinding->raw->stack.user.ip,
                                      .pc_flags = LOCATION_CHAINED,
                                      .known_registers = register_bit(abi->link_register)};
    stack->resume.registers[abi->link_register] = link;
}

// On AArch64 a leaf function makes no frame, so the kernel's chain passes over its caller.
static uint64_t caller_in_link_register(struct unwinder *unwinder,
                                        const struct unwinding *unwinding) {
    const struct raw_sample *raw = unwinding->raw;
    struct rulebook *book = &unwinder->books[ARCH_AARCH64];
    uint64_t link = raw->stack.link & book->abi->address_mask;
    if (!link || !is_code(&raw->user, link, LOCATION_RETURN))
        return 0;
    struct place leaf = sites_place(unwinding->sites, &raw->user, raw->stack.user.ip, 0);
    enum frame_shape shape = leaf.site ? rulebook_shape(book, leaf.site) : SHAPE_UNKNOWN;
    if (leaf.site && shape == SHAPE_UNKNOWN && sites_may_learn(unwinding->sites)) {
        const struct binary *binary =
            unwinder->info.code_of(unwinder->info.context, leaf.module).binary;
        if (binary && !binary->code)
            want_leaf_file(unwinding, book->abi, leaf.module, link);
    }
    return shape == SHAPE_LINKED ? link : 0;
}

static enum reason push_call_sites(const struct unwinding *unwinding) {
    const struct recorded_stack *recorded = &unwinding->raw->stack;
    for (size_t i = 0; i < recorded->call_site_count; i++)
        if (!push(unwinding, &unwinding->raw->user, recorded->call_sites[i], 0))
            return unwinding_unmapped(unwinding, REASON_BAD_ADDRESS);
    return recorded->end;
}

static enum reason push_user(struct unwinder *unwinder, const struct unwinding *unwinding) {
    const struct raw_sample *raw = unwinding->raw;
    const struct snapshot *snapshot = raw->is_mid_exec ? NULL : raw->stack.snapshot;
    struct chain chain = raw->stack.user;
    if (snapshot && sites_place(unwinding->sites, &raw->user, chain.ip, snapshot->pc_flags).site)
        return walk_snapshot(unwinding, &unwinder->books[snapshot->architecture]);
    enum reason no_module =
        raw->is_mid_exec ? REASON_MID_EXEC : unwinding_unmapped(unwinding, REASON_NO_MAPPING);
    bool has_chain = !snapshot && !raw->is_mid_exec && !raw->stack.call_site_count;
    uint64_t link = has_chain ? caller_in_link_register(unwinder, unwinding) : 0;
    if (has_chain && !link)
        return push_chain(unwinding, chain.ip, 0, chain.callers, no_module);
    if (!push(unwinding, &raw->user, chain.ip, 0))
        push_bare(unwinding, chain.ip, 0, no_module);
    if (snapshot || raw->is_mid_exec)
        return no_module;
    return link ? push_chain(unwinding, link, LOCATION_RETURN, chain.callers, no_module)
                : push_call_sites(unwinding);
}

void unwinder_run(struct unwinder *unwinder, const struct raw_sample *raw,
                  const struct frame_visitor *visitor, struct raw_stack *stack) {
    const struct unwinding unwinding = {raw, visitor, &unwinder->sites, stack};
    stack->places.count = stack->wanted = 0;
    if (raw->stack.guest.present)
        push_bare(&unwinding, raw->stack.guest.ip, 0, REASON_GUEST_CODE);
    if (raw->stack.kernel.present)
        push_kernel_chain(&unwinding, raw->stack.kernel);
    stack->end = raw->stack.user.present ? push_user(unwinder, &unwinding) : raw->stack.end;
}

struct unwinder *unwinder_follow(struct unwinder *follower, const struct unwinder *leader) {
    follower = follower ?: allocate_table(1, sizeof *follower);
    follower->sites.is_borrowed = true;
    follower->sites.facts = leader->sites.facts;
    follower->sites.table = leader->sites.table;
    for (size_t i = 0; i < ARCH_COUNT; i++) {
        follower->books[i] = leader->books[i];
        follower->books[i].sites = &follower->sites;
    }
    return follower;
}

bool unwinder_try(struct unwinder *follower, const struct raw_sample *raw,
                  struct raw_stack *stack) {
    follower->sites.has_missed = false;
    unwinder_run(follower, raw, NULL, stack);
    return !follower->sites.has_missed;
}

bool unwinder_lacks_call(struct unwinder *unwinder, struct location_facts facts) {
    for (size_t i = 0; i < ARCH_COUNT; i++)
        if (unwinder->books[i].abi && rulebook_lacks_call(&unwinder->books[i], facts))
            return true;
    return false;
}

enum frame_shape unwinder_shape(struct unwinder *unwinder, struct location_facts facts) {
    enum frame_shape shape = SHAPE_UNKNOWN;
    // A book knows nothing of a file of another architecture.
    for (size_t i = 0; i < ARCH_COUNT && shape == SHAPE_UNKNOWN; i++)
        if (unwinder->books[i].abi)
            shape = rulebook_find_shape(&unwinder->books[i], facts);
    return shape;
}

// An address without the bits that pointer authentication or tagging put into it.
static uint64_t plain_address(const struct abi *abi, uint64_t word) {
    // Bit 55 tells the kernel's half from the user's, and no signature or tag touches it.
    return word >> 55 & 1 ? word | ~abi->address_mask : word & abi->address_mask;
}

static void keep_mapping_at(struct unwinder *unwinder, const struct image *image,
                            uint64_t address) {
    struct mapping mapping;
    // A return address may be the first byte after its mapping.
    if (image_find(image, address, &mapping) || image_find(image, address - 1, &mapping))
        array_push(&unwinder->suspended_mappings, mapping);
}

// Any register or word of the stack may turn out to be a return address, so each keeps its mapping.
struct suspended_unwind unwinder_suspend(struct unwinder *unwinder, const struct raw_sample *raw,
                                         const struct raw_stack *stack) {
    const struct snapshot *snapshot = &stack->resume;
    const struct abi *abi = abi_of(snapshot->architecture);
    unwinder->suspended_mappings.count = 0;
    keep_mapping_at(unwinder, &raw->user, plain_address(abi, snapshot->pc));
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (frame_knows(snapshot, number))
            keep_mapping_at(unwinder, &raw->user, plain_address(abi, snapshot->registers[number]));
    struct cursor words = cursor_over(snapshot->stack, snapshot->stack_size);
    for (cursor_take(&words, -snapshot->stack_address % 8); words.left;)
        keep_mapping_at(unwinder, &raw->user, plain_address(abi, cursor_u64(&words)));
    struct mapping *mappings = unwinder->suspended_mappings.items;
    return (struct suspended_unwind){
        .snapshot = *snapshot,
        .depth = stack->resume_depth,
        .mappings = mappings,
        .mapping_count = mappings_sort_distinct(mappings, unwinder->suspended_mappings.count)};
}
