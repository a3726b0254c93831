#include "libtrace/model/trace.h"

struct trace *trace_create(void) {
    struct trace *trace = NEW(struct trace);
    array_push(&trace->recordings, NEW(struct recording));
    array_push(&trace->events, (struct event){0});
    array_push(&trace->modules, NEW(struct module));
    array_push(&trace->locations, (struct location){0});
    return trace;
}

static void module_destroy(struct module *module) {
    if (module->process) {
        array_deinit(&module->process->regions);
        array_deinit(&module->process->loaded_later);
        free(module->process);
    }
    array_deinit(&module->attempts);
    free(module);
}

void trace_destroy(struct trace *trace) {
    ARRAY_EACH(recording, &trace->recordings) {
        array_deinit(&(*recording)->labels);
        free(*recording);
    }
    ARRAY_EACH(module, &trace->modules)
        module_destroy(*module);
    array_deinit(&trace->recordings);
    array_deinit(&trace->events);
    array_deinit(&trace->modules);
    array_deinit(&trace->locations);
    interner_deinit(&trace->strings);
    interner_deinit(&trace->threads);
    interner_deinit(&trace->frames);
    interner_deinit(&trace->stacks);
    interner_deinit(&trace->placements);
    map_deinit(&trace->event_by_name);
    array_deinit(&trace->corrected_stacks);
    array_deinit(&trace->stack_uses);
    array_deinit(&trace->last_user_by_stack);
    interner_deinit(&trace->module_keys);
    interner_deinit(&trace->attempt_keys);
    array_deinit(&trace->module_by_key);
    interner_deinit(&trace->fixed_keys);
    interner_deinit(&trace->path_lists);
    interner_deinit(&trace->layouts);
    array_deinit(&trace->fixed_by_key);
    location_table_deinit(&trace->location_table);
    array_deinit(&trace->run_biases);
    free(trace);
}

string_id trace_add_text(struct trace *trace, const char *text) {
    return text ? trace_add_bytes(trace, text, strlen(text)) : 0;
}

string_id trace_add_bytes(struct trace *trace, const void *bytes, size_t size) {
    if (!size)
        return 0;
    return interner_add(&trace->strings, bytes,
                        strnlen(bytes, size < MAX_NAME_SIZE ? size : MAX_NAME_SIZE));
}
