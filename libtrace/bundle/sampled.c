#include "libtrace/bundle/sampled.h"

static void add_location(struct sampled_modules *sampled, const struct trace *trace,
                         location_id id) {
    const struct location *location = trace_location(trace, id);
    struct sampled_module *module = array_at(sampled, location->facts.module);
    module->id = location->facts.module;
    module->has_named |= location->finding.frames != 0;
    module->has_unnamed |= !location->finding.frames;
    array_push(&module->locations, id);
}

void sampled_modules_init(struct sampled_modules *sampled, const struct pipeline *pipeline) {
    const struct trace *trace = pipeline_trace(pipeline);
    *sampled = (struct sampled_modules){0};
    AUTO_FREE bool *is_sampled = allocate_zeroed(trace->locations.count, sizeof *is_sampled);
    size_t stack_limit;
    const uint64_t *stack_samples = pipeline_stack_samples(pipeline, &stack_limit);
    for (stack_id id = 1; id < stack_limit; id++) {
        struct stack stack = trace_stack(trace, id);
        for (size_t i = 0; i < stack.depth && stack_samples[id]; i++)
            is_sampled[stack.locations[i]] = true;
    }
    for (location_id id = 1; id < trace->locations.count; id++)
        if (is_sampled[id])
            add_location(sampled, trace, id);
    for (thread_id id = 1; id < interner_limit(&trace->threads); id++) {
        module_id generated = trace_thread(trace, id)->jit;
        array_at(sampled, generated)->id = generated;
    }
}

void sampled_modules_deinit(struct sampled_modules *sampled) {
    ARRAY_EACH(module, sampled)
        array_deinit(&module->locations);
    array_deinit(sampled);
}

// The kernel's image is large, and is not downloaded if a kallsyms listing gives its names.
void sampled_modules_fetch(const struct sampled_modules *sampled, const struct pipeline *pipeline) {
    AUTO_ARRAY ARRAY(module_id) wanted = {0};
    ARRAY_EACH(module, sampled)
        if (module_has_files(pipeline_trace(pipeline), module->id) &&
            !finder_find(pipeline_finder(pipeline), module->id)->kallsyms)
            array_push(&wanted, module->id);
    finder_fetch(pipeline_finder(pipeline), wanted.items, wanted.count,
                 NEED_CODE | NEED_SYMBOLS | NEED_LINES);
}
