// The stacks of spans: a sample's stack, or "[no stack]", with the thread's state as the leaf.
#pragma once

#include "libtrace/model/trace.h"

// Set `trace`, and zero the rest.
struct span_stacks {
    struct trace *trace;
    struct interner keys;
    ARRAY(uint64_t) by_key; // a stack and a placement
    struct stack_builder old, new;
};

void span_stacks_deinit(struct span_stacks *stacks);

// Adds the span's state to its stack. If its stack is 0, `lacking` says why.
void span_stacks_mark(struct span_stacks *stacks, struct sample *span, enum reason lacking);
