#include "libtrace/pipeline/stacks.h"

#include "libtrace/model/limits.h"
#include "libtrace/replay/replay.h"

struct stacks {
    const struct lookups *lookups;
    struct trace *trace;
    struct unwinder *unwinder;
    struct raw_stack raw_stack; // of the last raw sample
    struct suspended_unwind suspended;
    ARRAY(location_id) location_by_site;
    struct stack_builder builder;
    struct stack_queue queue;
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
    stack_queue_deinit(&stacks->queue);
    free(stacks);
}

struct unwinder *stacks_unwinder(const struct stacks *stacks) {
    return stacks->unwinder;
}

// Queues the raw stack after the frames that the sample had already. Until `commit`, the new frames
// are sites and not locations.
struct sample stacks_add(struct stacks *stacks, const struct raw_sample *raw,
                         const struct raw_stack *stack) {
    struct sample sample = raw->sample;
    struct stack_builder *builder = &stacks->builder;
    size_t known = raw->frames_known, depth = known + stack->places.count;
    if (known)
        stack_builder_load(builder, stacks->trace, sample.stack, sample.placement);
    sample.stack = (stack_id)stacks->queue.keys.count;
    location_id *locations = stack_queue_push(&stacks->queue, depth, stack->end);
    struct bias_runs runs = trace_start_runs(stacks->trace, depth);
    for (size_t i = 0; i < known; i++) {
        locations[i] = builder->locations.items[i];
        bias_runs_add(&runs, trace_location(stacks->trace, locations[i])->facts.module,
                      builder->biases.items[i]);
    }
    const struct place *places = stack->places.items;
    for (size_t i = known; i < depth; i++, places++) {
        locations[i] = places->site;
        bias_runs_add(&runs, places->module, places->bias);
    }
    if (runs.is_mixed) {
        builder->biases.count = known;
        ARRAY_EACH(place, &stack->places)
            array_push(&builder->biases, place->bias);
    }
    sample.placement = runs.is_mixed ? trace_add_biases(stacks->trace, builder->biases.items, depth)
                                     : trace_add_biases(stacks->trace, runs.biases, runs.count);
    return sample;
}

const struct raw_stack *stacks_unwind(struct stacks *stacks, const struct raw_sample *raw) {
    unwinder_run(stacks->unwinder, raw, NULL, &stacks->raw_stack);
    return &stacks->raw_stack;
}

static void add_new_sites(struct stacks *stacks) {
    const struct sites *sites = unwinder_sites(stacks->unwinder);
    size_t first = stacks->location_by_site.count ?: 1;
    if (first >= sites->facts.count)
        return;
    array_at(&stacks->location_by_site, sites->facts.count - 1);
    trace_add_locations(stacks->trace, sites->facts.items + first, sites->facts.count - first,
                        stacks->location_by_site.items + first);
}

// Each queued stack starts with `known` locations.
static void commit(struct stacks *stacks, size_t known, struct sample *samples, size_t count) {
    add_new_sites(stacks);
    location_id *words = stacks->queue.words.items;
    ARRAY_EACH(key, &stacks->queue.keys) {
        size_t depth = key->size / sizeof *words - 1;
        for (size_t i = known; i < depth; i++)
            words[i] = stacks->location_by_site.items[words[i]];
        words += depth + 1;
    }
    trace_add_stacks(stacks->trace, &stacks->queue);
    for (size_t i = 0; i < count; i++)
        samples[i].stack = stacks->queue.keys.items[samples[i].stack].id;
}

void stacks_commit(struct stacks *stacks, struct sample *samples, size_t count) {
    commit(stacks, 0, samples, count);
}

const struct suspended_unwind *stacks_suspend(struct stacks *stacks, const struct raw_sample *raw,
                                              const struct raw_stack *stack) {
    if (!stack->wanted)
        return NULL;
    stacks->suspended = unwinder_suspend(stacks->unwinder, raw, stack);
    return &stacks->suspended;
}

// Puts the caller from the link register after the leaf of a call chain, whose other frames stay.
static void insert_caller(struct stacks *stacks, size_t leaf, struct sample *sample) {
    struct trace *trace = stacks->trace;
    struct stack_builder old = {0}, *new = &stacks->builder;
    stack_builder_load(&old, trace, sample->stack, sample->placement);
    stack_builder_load(new, trace, sample->stack, sample->placement);
    stack_builder_truncate(new, leaf);
    bool has_more =
        trace_location(trace, old.locations.items[leaf])->facts.flags & LOCATION_CHAINED;
    ARRAY_EACH(place, &stacks->raw_stack.places) {
        struct location_facts facts = sites_facts(unwinder_sites(stacks->unwinder), place->site);
        facts.flags |= has_more && facts.flags & LOCATION_RETURN ? LOCATION_CHAINED : 0;
        stack_builder_push(new, trace_add_location(trace, facts), place->bias);
    }
    for (size_t i = leaf + 1; i < old.locations.count; i++)
        stack_builder_push(new, old.locations.items[i], old.biases.items[i]);
    sample->placement = trace_add_placement(trace, new);
    sample->stack = trace_add_stack(trace, new, trace_stack(trace, sample->stack).end);
    stack_builder_deinit(&old);
}

// Walks on, and gives the sample the new stack unless that is worse than the one it has. Returns
// whether a file is still wanted, and then `suspended` has moved on to where that is.
static bool resume(struct stacks *stacks, struct suspended_unwind *suspended,
                   struct sample *sample) {
    size_t old_depth = trace_stack(stacks->trace, sample->stack).depth;
    if (suspended->depth >= old_depth || suspended->snapshot.architecture == ARCH_OTHER)
        return false;
    struct raw_sample raw;
    replay_suspended(stacks->trace, sample, suspended, &raw);
    const struct raw_stack *walked = stacks_unwind(stacks, &raw);
    if (suspended_unwind_is_of_chain(suspended)) {
        if (walked->places.count > 1 && old_depth < MAX_STACK_DEPTH)
            insert_caller(stacks, suspended->depth, sample);
        raw_sample_deinit(&raw);
        return walked->wanted;
    }
    bool is_worse =
        walked->end == REASON_NO_MAPPING ||
        (walked->end != REASON_ROOT && raw.frames_known + walked->places.count < old_depth);
    if (!is_worse) {
        *sample = stacks_add(stacks, &raw, walked);
        commit(stacks, raw.frames_known, sample, 1);
    }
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
