#include "libtrace/pipeline/stacks.h"

#include "libtrace/replay/replay.h"
#include "libtrace/unwind/unwinder.h"

struct stacks {
    const struct lookups *lookups;
    struct trace *trace;
    struct unwinder *unwinder;
    struct raw_stack raw_stack; // of the last raw sample
    struct suspended_unwind suspended;
    ARRAY(location_id) location_by_site;
    struct stack_builder builder;
};

struct stacks *stacks_create(struct lookups *lookups) {
    struct stacks *stacks = NEW(struct stacks);
    stacks->lookups = lookups;
    stacks->trace = lookups->trace;
    stacks->unwinder = unwinder_create(lookups_unwind_info(lookups));
    return stacks;
}

void stacks_destroy(struct stacks *stacks) {
    unwinder_destroy(stacks->unwinder);
    raw_stack_deinit(&stacks->raw_stack);
    array_deinit(&stacks->location_by_site);
    stack_builder_deinit(&stacks->builder);
    free(stacks);
}

static __attribute__((noinline)) location_id add_location(struct stacks *stacks, site_id site) {
    return *array_at(&stacks->location_by_site, site) =
               trace_add_location(stacks->trace, unwinder_site(stacks->unwinder, site));
}

// Interns the raw stack, after the frames that the sample had already.
static struct sample commit(struct stacks *stacks, const struct raw_sample *raw) {
    const struct raw_stack *raw_stack = &stacks->raw_stack;
    struct stack_builder *builder = &stacks->builder;
    struct sample sample = raw->sample;
    size_t known = raw->frames_known, count = raw_stack->sites.count;
    if (known)
        stack_builder_load(builder, stacks->trace, sample.stack, sample.placement);
    array_reserve(&builder->locations, known + count);
    array_reserve(&builder->biases, known + count);
    stack_builder_truncate(builder, known + count);
    for (size_t i = 0; i < count; i++) {
        site_id site = raw_stack->sites.items[i];
        location_id location =
            site < stacks->location_by_site.count ? stacks->location_by_site.items[site] : 0;
        builder->locations.items[known + i] = location ?: add_location(stacks, site);
        builder->biases.items[known + i] = raw_stack->biases.items[i];
    }
    sample.stack = trace_add_stack(stacks->trace, builder, raw_stack->end);
    sample.placement = trace_add_placement(stacks->trace, builder);
    return sample;
}

struct sample stacks_add(struct stacks *stacks, const struct raw_sample *raw) {
    unwinder_run(stacks->unwinder, raw, NULL, &stacks->raw_stack);
    return commit(stacks, raw);
}

const struct suspended_unwind *stacks_suspend(struct stacks *stacks, const struct raw_sample *raw) {
    if (!stacks->raw_stack.wanted)
        return NULL;
    stacks->suspended = unwinder_suspend(stacks->unwinder, raw, &stacks->raw_stack);
    return &stacks->suspended;
}

// Walks on, and gives the sample the new stack unless that is worse than the one it has. Returns
// whether a file is still wanted, and then `suspended` has moved on to where that is.
static bool resume(struct stacks *stacks, struct suspended_unwind *suspended,
                   struct sample *sample) {
    size_t old_depth = trace_stack(stacks->trace, sample->stack).depth;
    if (suspended->depth >= old_depth || suspended->snapshot.architecture == ARCH_OTHER)
        return false;
    struct raw_sample raw;
    const struct raw_stack *walked = &stacks->raw_stack;
    replay_suspended(stacks->trace, sample, suspended, &raw);
    unwinder_run(stacks->unwinder, &raw, NULL, &stacks->raw_stack);
    bool is_worse =
        walked->end == REASON_NO_MAPPING ||
        (walked->end != REASON_ROOT && raw.frames_known + walked->sites.count < old_depth);
    if (!is_worse)
        *sample = commit(stacks, &raw);
    if (!is_worse && walked->wanted) {
        suspended->snapshot = walked->resume;
        suspended->depth = walked->resume_depth;
    }
    raw_sample_deinit(&raw);
    return is_worse || walked->wanted;
}

static module_id stopped_in(const struct trace *trace, const struct suspended_unwind *suspended,
                            const struct sample *sample) {
    struct stack stack = trace_stack(trace, sample->stack);
    size_t depth = suspended->depth;
    return depth < stack.depth ? trace_location(trace, stack.locations[depth])->facts.module : 0;
}

// A downloaded file lets walks go on into further modules, whose files the next round downloads.
void stacks_resume(struct stacks *stacks, struct sample *batch,
                   struct unfinished_sample *unfinished, size_t count) {
    const struct lookups *lookups = stacks->lookups;
    bool more_files = jit_names_refresh(lookups->jit_names);
    do {
        if (more_files)
            unwinder_reconsider(stacks->unwinder);
        AUTO_ARRAY wanted_modules wanted = {0};
        for (struct unfinished_sample *each = unfinished; each < unfinished + count; each++) {
            struct sample *sample = &batch[each->index];
            if (!each->suspended || !lookups_may_search_for(lookups, sample))
                continue;
            if ((more_files || each->untried) && !resume(stacks, each->suspended, sample))
                each->suspended = NULL;
            each->untried = false;
            module_id module =
                each->suspended ? stopped_in(stacks->trace, each->suspended, sample) : 0;
            if (module_has_files(stacks->trace, module)) {
                array_at(&wanted, module)->module = module;
                wanted.items[module].samples++;
            }
        }
        more_files = lookups_may_download(lookups) &&
                     lookups_download(lookups, &wanted, NEED_CODE | NEED_SYMBOLS);
    } while (more_files);
}
