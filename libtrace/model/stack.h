// Stacks, and placements. A stack holds offsets, so every process that runs the same code shares
// it; a sample's placement holds what to add to each offset to get the address in that process.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "libtrace/base/interner.h"
#include "libtrace/model/ids.h"
#include "libtrace/model/reason.h"

struct stack {
    const location_id *locations; // leaf first
    size_t depth;
    enum reason end; // as recorded; trace_stack_end gives the one to show
};

// Whether it is a call chain that has yet to be judged by its outermost frames. One that is as deep
// as the kernel's limit may have reached the root just there.
static inline bool stack_may_be_whole(struct stack stack) {
    return stack.end == REASON_CHAIN_END || stack.end == REASON_BAD_ADDRESS ||
           stack.end == REASON_DEPTH_LIMIT;
}

// A stack being put together, leaf first. Zeroed, it is empty; it can be used again and again.
struct stack_builder {
    ARRAY(location_id) locations;
    ARRAY(uint64_t) biases; // address - offset, for each location
};

void stack_builder_deinit(struct stack_builder *builder);

static inline void stack_builder_push(struct stack_builder *builder, location_id location,
                                      uint64_t bias) {
    array_push(&builder->locations, location);
    array_push(&builder->biases, bias);
}

static inline void stack_builder_truncate(struct stack_builder *builder, size_t depth) {
    builder->locations.count = builder->biases.count = depth;
}

// Replaces the builder's content with a stack. With no placement the biases are 0.
void stack_builder_load(struct stack_builder *builder, const struct trace *trace, stack_id stack,
                        placement_id placement);

stack_id trace_add_stack(struct trace *trace, struct stack_builder *builder, enum reason end);

// Makes the builder's stack stand for an earlier one, whose id samples may hold already. Its
// locations have the modules of that one's, and it may be shorter.
void trace_correct_stack(struct trace *trace, stack_id stack, struct stack_builder *builder,
                         enum reason end);

// Stacks that wait to be added together, which is quicker. Zeroed, it is empty.
struct stack_queue {
    ARRAY(location_id) words;        // of each stack, its locations and then why it ended
    ARRAY(struct interner_key) keys; // for each, the size of its words
};

void stack_queue_deinit(struct stack_queue *queue);

// Returns the room for the stack's locations, which the caller fills in.
location_id *stack_queue_push(struct stack_queue *queue, size_t depth, enum reason end);

// Adds them in order and empties the queue. Until the next push, keys.items[N].id is the Nth's id.
void trace_add_stacks(struct trace *trace, struct stack_queue *queue);

// A placement has one bias for each run of locations in one module. Where that is not enough, as
// when a file is mapped twice, it has one for each location.
placement_id trace_add_placement(struct trace *trace, const struct stack_builder *builder);

// The same in steps, for a caller that has each location's module at hand.
struct bias_runs {
    uint64_t *biases; // with room for one for each location
    size_t count;
    uint64_t bias;
    module_id module;
    bool is_mixed; // a run has several, so the placement needs every location's
};

struct bias_runs trace_start_runs(struct trace *trace, size_t depth);

static inline void bias_runs_add(struct bias_runs *runs, module_id module, uint64_t bias) {
    if (module != runs->module || !runs->count) {
        runs->biases[runs->count++] = runs->bias = bias;
        runs->module = module;
    } else if (bias != runs->bias) {
        runs->is_mixed = true;
    }
}

placement_id trace_add_biases(struct trace *trace, const uint64_t *biases, size_t count);

// Why the walk ended. The kernel does not say why a call chain ends, so for one of those this goes
// by the names of the outermost frames, and needs the stack symbolized.
enum reason trace_stack_end(const struct trace *trace, stack_id stack);
