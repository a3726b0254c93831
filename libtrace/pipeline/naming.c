#include "libtrace/pipeline/naming.h"

void naming_deinit(struct naming *naming) {
    array_deinit(&naming->stack_samples);
    array_deinit(&naming->module_prefetched);
    array_deinit(&naming->unnamed_generated);
}

static enum module_kind kind_of(const struct naming *naming, module_id module) {
    return trace_module(naming->lookups->trace, module)->facts.kind;
}

// What the location still lacks, as flags of `enum need`.
static unsigned lacks(const struct naming *naming, const struct location *location) {
    unsigned lines = naming->lookups->options->depth == LOOKUP_LINES ? NEED_LINES : 0;
    if (!location->finding.frames)
        return NEED_SYMBOLS | lines;
    return location->finding.no_lines ? lines : 0;
}

static bool is_due(const struct naming *naming, const struct location *location) {
    const struct pipeline_options *options = naming->lookups->options;
    if (!options->depth || !location->facts.module || (location->facts.flags & LOCATION_FIXED) ||
        kind_of(naming, location->facts.module) == MODULE_IMPORTED)
        return false;
    return location->finding.depth < options->depth ||
           (options->searches_again && lacks(naming, location));
}

void naming_prefetch(struct naming *naming) {
    while (naming->prefetched + 1 < naming->lookups->trace->locations.count) {
        const struct location *location =
            trace_location(naming->lookups->trace, ++naming->prefetched);
        module_id module = location->facts.module;
        bool *prefetched = array_at(&naming->module_prefetched, module);
        if (!*prefetched && module_has_files(naming->lookups->trace, module) &&
            is_due(naming, location)) {
            *prefetched = true;
            symbolizer_prefetch(naming->lookups->symbolizer, module);
        }
    }
}

void naming_add_sample(struct naming *naming, struct sample *sample) {
    const struct lookups *lookups = naming->lookups;
    if ((lookups->options->depth || lookups->options->names_threads) &&
        trace_thread(lookups->trace, sample->thread)->jit &&
        lookups_may_search_for(lookups, sample))
        jit_names_refine(lookups->jit_names, sample);
    *array_at(&naming->stack_samples, sample->stack) += sample->event ? sample->count : 0;
    trace_note_sample(lookups->trace, sample);
}

static void weigh(const struct naming *naming, wanted_modules *wanted) {
    for (stack_id id = 1; id < naming->stack_samples.count; id++) {
        struct stack stack = trace_stack(naming->lookups->trace, id);
        uint64_t samples = naming->stack_samples.items[id];
        for (size_t i = 0; i < stack.depth; i++) {
            module_id module =
                trace_location(naming->lookups->trace, stack.locations[i])->facts.module;
            struct wanted_module *each = array_at(wanted, module);
            each->leaf_samples += i ? 0 : samples;
            each->samples += each->last_stack == id ? 0 : samples;
            each->last_stack = id;
        }
    }
}

typedef ARRAY(location_id) location_list;

// Leaves in the list the locations that still lack something.
static bool download_for(struct naming *naming, location_list *locations) {
    AUTO_ARRAY wanted_modules wanted = {0};
    unsigned needs = 0;
    size_t lacking = 0;
    ARRAY_EACH(id, locations) {
        const struct location *location = trace_location(naming->lookups->trace, *id);
        module_id module = location->facts.module;
        if (!lacks(naming, location) || !module_has_files(naming->lookups->trace, module))
            continue;
        needs |= lacks(naming, location);
        array_at(&wanted, module)->module = module;
        locations->items[lacking++] = *id;
    }
    locations->count = lacking;
    if (lacking)
        weigh(naming, &wanted);
    return lookups_download(naming->lookups, &wanted, needs);
}

// A runtime may write its map at once, but hold back the jitdump that has the lines.
static bool may_learn_more(const struct naming *naming, const struct location *location) {
    const struct jit_process *process =
        trace_module(naming->lookups->trace, location->facts.module)->process;
    return !location->finding.frames ||
           (location->finding.no_lines == REASON_JIT_NO_LINES && process && process->jitdump);
}

static void name_generated(struct naming *naming, size_t first_new) {
    __typeof__(&naming->unnamed_generated) list = &naming->unnamed_generated;
    if (!list->count)
        return;
    size_t first = jit_names_refresh(naming->lookups->jit_names) ? 0 : first_new;
    jit_names_run(naming->lookups->jit_names, list->items + first, list->count - first);
    size_t unnamed = first;
    for (size_t i = first; i < list->count; i++)
        if (may_learn_more(naming, trace_location(naming->lookups->trace, list->items[i])))
            list->items[unnamed++] = list->items[i];
    list->count = unnamed;
}

static void name_in_files(struct naming *naming, const location_list *locations) {
    symbolizer_run(naming->lookups->symbolizer, locations->items, locations->count);
    cython_translate(naming->lookups->cython, locations->items, locations->count);
}

void naming_run(struct naming *naming) {
    naming_prefetch(naming);
    AUTO_ARRAY location_list due = {0};
    size_t first_generated = naming->unnamed_generated.count;
    while (naming->named + 1 < naming->lookups->trace->locations.count) {
        const struct location *location = trace_location(naming->lookups->trace, ++naming->named);
        if (!is_due(naming, location))
            continue;
        if (kind_of(naming, location->facts.module) == MODULE_JIT)
            array_push(&naming->unnamed_generated, naming->named);
        else
            array_push(&due, naming->named);
    }
    name_generated(naming, first_generated);
    if (!due.count)
        return;
    name_in_files(naming, &due);
    if (lookups_may_download(naming->lookups) && download_for(naming, &due))
        name_in_files(naming, &due);
}
