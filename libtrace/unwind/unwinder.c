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
    struct unwinder *unwinder = NEW(struct unwinder);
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

static void push_kernel_chain(const struct unwinding *unwinding, struct chain chain) {
    uint32_t flags = LOCATION_KERNEL;
    for (uint64_t address = chain.ip; address; address = cursor_u64(&chain.callers)) {
        if (!push(unwinding, &unwinding->raw->kernel, address, flags))
            push_bare(unwinding, address, flags, REASON_KERNEL_GENERATED_CODE);
        flags = LOCATION_KERNEL | LOCATION_RETURN;
    }
}

// Lost records do not explain an address at which no code can ever have been mapped.
static enum reason why_caller_is_unmapped(const struct unwinding *unwinding, uint64_t address) {
    bool possible = address >= LOWEST_USER_ADDRESS && address >> USER_ADDRESS_BITS == 0;
    return possible ? unwinding_unmapped(unwinding, REASON_BAD_ADDRESS) : REASON_BAD_ADDRESS;
}

static enum reason push_user_callers(const struct unwinding *unwinding) {
    const struct recorded_stack *recorded = &unwinding->raw->stack;
    const struct image *image = &unwinding->raw->user;
    for (size_t i = 0; i < recorded->call_site_count; i++)
        if (!push(unwinding, image, recorded->call_sites[i], 0))
            return unwinding_unmapped(unwinding, REASON_BAD_ADDRESS);
    if (recorded->call_site_count)
        return recorded->end;
    struct cursor chain = recorded->user.callers;
    for (uint64_t address; (address = cursor_u64(&chain));) {
        // Whatever the kernel read after an address that is not code is junk too.
        if (!push(unwinding, image, address, LOCATION_RETURN))
            return push_bare(unwinding, address, LOCATION_RETURN,
                             why_caller_is_unmapped(unwinding, address));
    }
    return recorded->end;
}

static enum reason push_user(struct unwinder *unwinder, const struct unwinding *unwinding) {
    const struct raw_sample *raw = unwinding->raw;
    const struct snapshot *snapshot = raw->is_mid_exec ? NULL : raw->stack.snapshot;
    uint64_t ip = raw->stack.user.ip;
    if (snapshot && sites_place(unwinding->sites, &raw->user, ip, snapshot->pc_flags).site)
        return walk_snapshot(unwinding, &unwinder->books[snapshot->architecture]);
    enum reason no_module =
        raw->is_mid_exec ? REASON_MID_EXEC : unwinding_unmapped(unwinding, REASON_NO_MAPPING);
    if (!push(unwinding, &raw->user, ip, 0))
        push_bare(unwinding, ip, 0, no_module);
    return snapshot || raw->is_mid_exec ? no_module : push_user_callers(unwinding);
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
