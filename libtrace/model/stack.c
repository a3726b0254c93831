#include "libtrace/model/trace.h"

void stack_builder_deinit(struct stack_builder *builder) {
    array_deinit(&builder->locations);
    array_deinit(&builder->biases);
}

static module_id module_of(const struct trace *trace, location_id location) {
    return trace_location(trace, location)->facts.module;
}

void stack_builder_load(struct stack_builder *builder, const struct trace *trace, stack_id stack,
                        placement_id placement) {
    struct stack loaded = trace_stack(trace, stack);
    const uint64_t *biases = interner_bytes(&trace->placements, placement);
    size_t count = interner_size(&trace->placements, placement) / sizeof *biases;
    size_t recorded_depth = interner_size(&trace->stacks, stack) / sizeof(location_id) - 1;
    stack_builder_truncate(builder, 0);
    for (size_t i = 0, run = 0; i < loaded.depth; i++) {
        if (i && (count == recorded_depth || module_of(trace, loaded.locations[i]) !=
                                                 module_of(trace, loaded.locations[i - 1])))
            run++;
        stack_builder_push(builder, loaded.locations[i], run < count ? biases[run] : 0);
    }
}

stack_id trace_add_stack(struct trace *trace, struct stack_builder *builder, enum reason end) {
    array_push(&builder->locations, end);
    size_t size = builder->locations.count-- * sizeof(location_id);
    return interner_add(&trace->stacks, builder->locations.items, size);
}

void trace_correct_stack(struct trace *trace, stack_id stack, struct stack_builder *builder,
                         enum reason end) {
    stack_id corrected = trace_corrected_stack(trace, trace_add_stack(trace, builder, end));
    *array_at(&trace->corrected_stacks, stack) = corrected;
}

void stack_queue_deinit(struct stack_queue *queue) {
    array_deinit(&queue->words);
    array_deinit(&queue->keys);
}

location_id *stack_queue_push(struct stack_queue *queue, size_t depth, enum reason end) {
    array_reserve(&queue->words, queue->words.count + depth + 1);
    location_id *words = queue->words.items + queue->words.count;
    words[depth] = end;
    queue->words.count += depth + 1;
    array_push(&queue->keys, (struct interner_key){.size = (depth + 1) * sizeof *words});
    return words;
}

void trace_add_stacks(struct trace *trace, struct stack_queue *queue) {
    const char *bytes = (const char *)queue->words.items;
    ARRAY_EACH(key, &queue->keys) {
        key->bytes = bytes;
        bytes += key->size;
    }
    interner_add_all(&trace->stacks, queue->keys.items, queue->keys.count);
    queue->words.count = queue->keys.count = 0;
}

struct bias_runs trace_start_runs(struct trace *trace, size_t depth) {
    array_reserve(&trace->run_biases, depth);
    return (struct bias_runs){.biases = trace->run_biases.items};
}

placement_id trace_add_biases(struct trace *trace, const uint64_t *biases, size_t count) {
    return interner_add(&trace->placements, biases, count * sizeof *biases);
}

placement_id trace_add_placement(struct trace *trace, const struct stack_builder *builder) {
    size_t depth = builder->locations.count;
    struct bias_runs runs = trace_start_runs(trace, depth);
    for (size_t i = 0; i < depth; i++)
        bias_runs_add(&runs, module_of(trace, builder->locations.items[i]),
                      builder->biases.items[i]);
    return runs.is_mixed ? trace_add_biases(trace, builder->biases.items, depth)
                         : trace_add_biases(trace, runs.biases, runs.count);
}

static bool starts_a_thread(const char *function) {
    static const char *const entries[] = {"_start",
                                          "main",
                                          "__libc_start_main",
                                          "__libc_start_call_main",
                                          "libc_start_main_stage2",
                                          "_dl_start",
                                          "_dl_start_user",
                                          "start_thread",
                                          "thread_start",
                                          "clone",
                                          "clone3",
                                          "__clone",
                                          "__clone3",
                                          "runtime.goexit",
                                          "runtime.goexit.abi0"};
    for (size_t i = 0; i < LENGTH(entries); i++)
        if (strcmp(function, entries[i]) == 0)
            return true;
    return false;
}

enum reason trace_stack_end(const struct trace *trace, stack_id stack) {
    struct stack known = trace_stack(trace, stack);
    if (!stack_may_be_whole(known))
        return known.end;
    // The C library calls main without a frame pointer, so a whole chain may run on into junk.
    size_t depth = known.depth;
    if (depth && !module_of(trace, known.locations[depth - 1]))
        depth--;
    for (size_t outer = 1; outer <= 2 && outer <= depth; outer++) {
        string_id function = trace_outer_function(trace, known.locations[depth - outer]);
        if (starts_a_thread(trace_text(trace, function)))
            return REASON_ROOT;
    }
    if (known.end == REASON_CHAIN_END && depth &&
        trace_outer_function(trace, known.locations[depth - 1]))
        return REASON_NO_UNWIND_INFO;
    return known.end;
}
