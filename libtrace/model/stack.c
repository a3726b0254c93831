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
    stack_builder_truncate(builder, 0);
    for (size_t i = 0, run = 0; i < loaded.depth; i++) {
        if (i && (count == loaded.depth || module_of(trace, loaded.locations[i]) !=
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

placement_id trace_add_placement(struct trace *trace, const struct stack_builder *builder) {
    const uint64_t *biases = builder->biases.items;
    size_t depth = builder->locations.count, count = 0;
    array_reserve(&trace->run_biases, depth);
    uint64_t *runs = trace->run_biases.items;
    module_id previous = 0;
    for (size_t i = 0; i < depth; i++) {
        module_id module = module_of(trace, builder->locations.items[i]);
        if (!i || module != previous)
            runs[count++] = biases[i];
        else if (biases[i] != biases[i - 1])
            return interner_add(&trace->placements, biases, depth * sizeof *biases);
        previous = module;
    }
    return interner_add(&trace->placements, runs, count * sizeof *runs);
}

static const char *outer_function(const struct trace *trace, location_id location) {
    struct frames frames = trace_location_frames(trace, location);
    return frames.count ? trace_text(trace, frames.items[frames.count - 1].function) : NULL;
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
    if (known.end != REASON_CHAIN_END && known.end != REASON_BAD_ADDRESS)
        return known.end;
    // The C library calls main without a frame pointer, so a whole chain may run on into junk.
    size_t depth = known.depth;
    if (depth && !module_of(trace, known.locations[depth - 1]))
        depth--;
    for (size_t outer = 1; outer <= 2 && outer <= depth; outer++) {
        const char *function = outer_function(trace, known.locations[depth - outer]);
        if (function && starts_a_thread(function))
            return REASON_ROOT;
    }
    if (known.end == REASON_CHAIN_END && depth && outer_function(trace, known.locations[depth - 1]))
        return REASON_NO_UNWIND_INFO;
    return known.end;
}
