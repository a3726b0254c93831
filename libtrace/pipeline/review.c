#include "libtrace/pipeline/review.h"

#include "libtrace/base/text.h"

enum role { ROLE_UNASKED, ROLE_PLAIN, ROLE_INTERRUPTS, ROLE_MAY_BE_PLANTED };

void review_deinit(struct review *review) {
    array_deinit(&review->is_listed);
    array_deinit(&review->waiting);
    array_deinit(&review->by_location);
    stack_builder_deinit(&review->builder);
}

static struct trace *trace_of(const struct review *review) {
    return review->naming->lookups->trace;
}

void review_add_sample(struct review *review, const struct sample *sample) {
    const struct lookups *lookups = review->naming->lookups;
    bool *is_listed = array_at(&review->is_listed, sample->stack);
    if (*is_listed || !lookups->options->depth || !lookups_may_search_for(lookups, sample))
        return;
    *is_listed = true;
    array_push(&review->waiting, sample->stack);
}

// Whether the function is entered by an interrupt, so that the next address is where that stopped
// the code: the kernel's entry stubs on x86-64 since 5.8 and before, those of AArch64, and Go's.
static bool is_interrupt_entry(const char *name, bool in_kernel) {
    static const char *const starts[] = {"asm_sysvec_", "asm_exc_"};
    static const char *const whole[] = {"asm_common_interrupt",
                                        "asm_spurious_interrupt",
                                        "asm_fred_entrypoint_kernel",
                                        "end_repeat_nmi",
                                        "apic_timer_interrupt",
                                        "call_function_interrupt",
                                        "call_function_single_interrupt",
                                        "reschedule_interrupt",
                                        "irq_work_interrupt",
                                        "common_interrupt",
                                        "ret_from_intr",
                                        "page_fault",
                                        "async_page_fault",
                                        "el1h_64_irq",
                                        "el1h_64_fiq",
                                        "el1h_64_sync",
                                        "el1h_64_error",
                                        "el1_irq",
                                        "el1_sync"};
    if (!in_kernel)
        return strcmp(name, "runtime.asyncPreempt") == 0;
    for (size_t i = 0; i < LENGTH(starts); i++)
        if (text_starts_with(name, starts[i]))
            return true;
    for (size_t i = 0; i < LENGTH(whole); i++)
        if (strcmp(name, whole[i]) == 0)
            return true;
    return false;
}

static uint32_t flags_of(const struct review *review, location_id id) {
    return trace_location(trace_of(review), id)->facts.flags;
}

static bool is_in_user_file(const struct trace *trace, const struct location *location) {
    return !(location->facts.flags & (LOCATION_KERNEL | LOCATION_FIXED)) &&
           module_has_files(trace, location->facts.module);
}

static enum frame_shape shape_of(struct review *review, location_id id) {
    const struct location *location = trace_location(trace_of(review), id);
    uint8_t *known = &array_at(&review->by_location, id)->shape;
    if (!*known && is_in_user_file(trace_of(review), location))
        *known = (uint8_t)(1 + unwinder_shape(review->unwinder, location->facts));
    return *known ? *known - 1U : SHAPE_UNKNOWN;
}

static void mark_gap(struct review *review, location_id id) {
    if (flags_of(review, id) & LOCATION_CHAINED && review->naming->lookups->options->finds_gaps &&
        shape_skips_caller(shape_of(review, id)))
        trace_mark_skipped_caller(trace_of(review), id);
}

static enum role find_role(struct review *review, location_id id) {
    struct trace *trace = trace_of(review);
    const struct location *location = trace_location(trace, id);
    uint32_t flags = location->facts.flags;
    mark_gap(review, id);
    if (is_interrupt_entry(trace_text(trace, trace_outer_function(trace, id)),
                           flags & LOCATION_KERNEL))
        return ROLE_INTERRUPTS;
    return flags & LOCATION_RETURN && flags & LOCATION_CHAINED &&
                   is_in_user_file(trace, location) &&
                   unwinder_lacks_call(review->unwinder, location->facts)
               ? ROLE_MAY_BE_PLANTED
               : ROLE_PLAIN;
}

static inline enum role role_of(struct review *review, location_id id) {
    uint8_t *role = &review->by_location.items[id].role;
    if (*role == ROLE_UNASKED)
        *role = (uint8_t)find_role(review, id);
    return *role;
}

static void clear_flags(struct review *review, size_t index, uint32_t flags) {
    location_id *id = &review->builder.locations.items[index];
    struct location_facts facts = trace_location(trace_of(review), *id)->facts;
    facts.flags &= ~flags;
    *id = trace_add_location(trace_of(review), facts);
    mark_gap(review, *id);
}

static bool was_interrupted(struct review *review, location_id callee, location_id id) {
    uint32_t mode = flags_of(review, callee) & LOCATION_KERNEL;
    return role_of(review, callee) == ROLE_INTERRUPTS && role_of(review, id) != ROLE_INTERRUPTS &&
           (flags_of(review, id) & (LOCATION_KERNEL | LOCATION_RETURN | LOCATION_FIXED)) ==
               (mode | LOCATION_RETURN) &&
           trace_location(trace_of(review), id)->facts.module;
}

// After a function without a frame the kernel may have read any word, such as a pointer to a
// function. So an address counts as planted only if it is glibc's, or a frame record held it.
static bool is_planted(struct review *review, struct stack stack, size_t index) {
    enum frame_shape shape = shape_of(review, stack.locations[index]);
    return shape == SHAPE_CONTEXT_START ||
           (shape == SHAPE_UNCALLED && index &&
            shape_of(review, stack.locations[index - 1]) == SHAPE_FRAMED);
}

// The index of the root of a chain whose names do not show one, or its depth.
static size_t find_root(struct review *review, stack_id id, size_t first_suspect) {
    struct stack stack = trace_stack(trace_of(review), id);
    if (!stack_may_be_whole(stack) || !stack.depth)
        return stack.depth;
    for (size_t i = first_suspect; i < stack.depth; i++)
        if (role_of(review, stack.locations[i]) == ROLE_MAY_BE_PLANTED &&
            is_planted(review, stack, i))
            return i;
    size_t last = stack.depth - 1;
    if (last && !trace_location(trace_of(review), stack.locations[last])->facts.module)
        last--;
    // Without frame pointers most chains are a leaf alone, and asking about each would take long.
    bool is_root =
        flags_of(review, stack.locations[last]) & LOCATION_RETURN &&
        (shape_of(review, stack.locations[last]) == SHAPE_ROOT || is_planted(review, stack, last));
    return is_root && trace_stack_end(trace_of(review), id) != REASON_ROOT ? last : stack.depth;
}

static void review_stack(struct review *review, stack_id id) {
    struct trace *trace = trace_of(review);
    struct stack stack = trace_stack(trace, id);
    size_t first = stack.depth;
    for (size_t i = stack.depth; i--;)
        first = role_of(review, stack.locations[i]) == ROLE_PLAIN ? first : i;
    size_t root = find_root(review, id, first);
    if (first == stack.depth && root == stack.depth)
        return;
    stack_builder_load(&review->builder, trace, id, 0);
    for (size_t i = first + 1; i < root; i++)
        if (was_interrupted(review, stack.locations[i - 1], stack.locations[i]))
            clear_flags(review, i, LOCATION_RETURN);
    if (root < stack.depth) {
        bool planted = shape_of(review, stack.locations[root]) != SHAPE_ROOT;
        stack_builder_truncate(&review->builder, root + 1);
        clear_flags(review, root, planted ? LOCATION_CHAINED | LOCATION_RETURN : LOCATION_CHAINED);
    }
    trace_correct_stack(trace, id, &review->builder, root < stack.depth ? REASON_ROOT : stack.end);
}

void review_run(struct review *review) {
    if (!review->waiting.count)
        return;
    array_at(&review->by_location, trace_of(review)->locations.count);
    ARRAY_EACH(stack, &review->waiting)
        review_stack(review, *stack);
    review->waiting.count = 0;
    naming_run(review->naming);
}

void review_apply(struct review *review, struct sample *sample) {
    struct trace *trace = trace_of(review);
    stack_id corrected = trace_corrected_stack(trace, sample->stack);
    if (corrected == sample->stack)
        return;
    if (sample->placement) {
        stack_builder_load(&review->builder, trace, sample->stack, sample->placement);
        sample->placement = trace_add_placement(trace, &review->builder);
    }
    sample->stack = corrected;
}
