#include "libtrace/model/trace.h"

static const char no_stack[] = "[no stack]";

static const struct {
    const char *name, *mark;
} states[SPAN_KIND_COUNT] = {
    [SPAN_NONE] = {"", no_stack},
    [SPAN_SAMPLED] = {"running", "[running]"},
    [SPAN_UNSAMPLED] = {"running", "[running]"},
    [SPAN_BLOCKED] = {"blocked", "[blocked]"},
    [SPAN_PREEMPTED] = {"preempted", "[preempted]"},
    [SPAN_LOST] = {"lost", "[lost]"},
};

bool event_is_of_spans(const struct trace *trace, event_id event) {
    const char *name = trace_event_name(trace, event);
    return strcmp(name, WAIT_EVENT) == 0 || strcmp(name, WALL_EVENT) == 0;
}

const char *span_state_name(enum span_kind kind) {
    return states[kind].name;
}

location_id trace_add_state_mark(struct trace *trace, enum span_kind kind) {
    struct frame frame = {.function = trace_add_text(trace, states[kind].mark)};
    return trace_add_fixed_location(trace, (struct location_facts){.flags = LOCATION_NO_OFFSET},
                                    trace_add_frames(trace, &frame, 1), REASON_NONE);
}

location_id trace_add_no_stack_mark(struct trace *trace) {
    return trace_add_state_mark(trace, SPAN_NONE);
}

bool location_is_span_mark(const struct trace *trace, location_id location) {
    if (!(trace_location(trace, location)->facts.flags & LOCATION_FIXED))
        return false;
    const char *function = trace_text(trace, trace_outer_function(trace, location));
    for (size_t kind = 0; *function == '[' && kind < SPAN_KIND_COUNT; kind++)
        if (strcmp(function, states[kind].mark) == 0)
            return true;
    return false;
}

struct stack stack_without_state(const struct trace *trace, struct stack stack) {
    if (stack.depth > 1 && location_is_span_mark(trace, stack.locations[0]))
        return (struct stack){stack.locations + 1, stack.depth - 1, stack.end};
    return stack;
}

bool reason_lacks_span_stack(enum reason reason) {
    return reason == REASON_STOP_NOT_SAMPLED || reason == REASON_STOP_NOT_SEEN ||
           reason == REASON_RUN_NOT_SAMPLED || reason == REASON_SWITCHES_LOST;
}
