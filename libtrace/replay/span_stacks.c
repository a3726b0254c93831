#include "libtrace/replay/span_stacks.h"

void span_stacks_deinit(struct span_stacks *stacks) {
    interner_deinit(&stacks->keys);
    array_deinit(&stacks->by_key);
    stack_builder_deinit(&stacks->old);
    stack_builder_deinit(&stacks->new);
}

static uint64_t build(struct span_stacks *stacks, const struct sample *span, enum reason end) {
    struct trace *trace = stacks->trace;
    struct stack_builder *old = &stacks->old, *new = &stacks->new;
    stack_builder_truncate(new, 0);
    stack_builder_push(new, trace_add_state_mark(trace, span->span), 0);
    if (span->stack) {
        stack_builder_load(old, trace, span->stack, span->placement);
        for (size_t i = 0; i < old->locations.count && i + 1 < MAX_STACK_DEPTH; i++)
            stack_builder_push(new, old->locations.items[i], old->biases.items[i]);
        end = old->locations.count < MAX_STACK_DEPTH ? trace_stack(trace, span->stack).end
                                                     : REASON_DEPTH_LIMIT;
    } else {
        stack_builder_push(new, trace_add_no_stack_mark(trace), 0);
    }
    return map_key(trace_add_stack(trace, new, end),
                   span->placement ? trace_add_placement(trace, new) : 0);
}

void span_stacks_mark(struct span_stacks *stacks, struct sample *span, enum reason lacking) {
    const uint32_t key[] = {span->stack, span->placement, span->span, span->stack ? 0 : lacking};
    uint64_t *known = array_at(&stacks->by_key, interner_add(&stacks->keys, key, sizeof key));
    *known = *known ?: build(stacks, span, lacking);
    span->stack = (stack_id)(*known >> 32);
    span->placement = (placement_id)*known;
}
