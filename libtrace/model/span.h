// Spans: the pieces that a thread's life is cut into where a recording has its context switches. A
// span is a sample whose period is its length in nanoseconds. The events `wait` and `wall` are made
// of them; until one of those is asked for, a span has event 0 and only streams carry it.
#pragma once

#include "libtrace/model/stack.h"

#define WAIT_EVENT "wait"
#define WALL_EVENT "wall"

// Streams store these numbers.
enum span_kind {
    SPAN_NONE,
    SPAN_SAMPLED,   // the running time that a CPU sample stands for; its time is that sample's
    SPAN_UNSAMPLED, // other running time. From here on, a span's time is its start
    SPAN_BLOCKED,
    SPAN_PREEMPTED,
    SPAN_LOST, // the records that would tell what the thread did are missing
    SPAN_KIND_COUNT,
};

static inline bool span_is_wait(enum span_kind kind) {
    return kind == SPAN_BLOCKED || kind == SPAN_PREEMPTED;
}

// Whether it is `wait` or `wall`.
bool event_is_of_spans(const struct trace *trace, event_id event);

// "running", "blocked", "preempted" or "lost".
const char *span_state_name(enum span_kind kind);

// Marks are frames that stand for no code. The leaf of a span's stack is its state in brackets,
// unless it is SPAN_SAMPLED. "[no stack]" stands where no sample gave the rest.
location_id trace_add_state_mark(struct trace *trace, enum span_kind kind);
location_id trace_add_no_stack_mark(struct trace *trace);
bool location_is_span_mark(const struct trace *trace, location_id location);

// The stack without the state at its leaf, if it has one.
struct stack stack_without_state(const struct trace *trace, struct stack stack);

// Whether a stack ends for this reason only if it is "[no stack]".
bool reason_lacks_span_stack(enum reason reason);
