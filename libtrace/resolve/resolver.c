#include "libtrace/resolve/resolver.h"

#include "libtrace/replay/kept.h"

struct resolver *resolver_create(struct trace *trace, struct pool *pool,
                                 const struct resolver_options *options, struct error *error) {
    struct finder *finder = finder_create(trace, &options->search, error);
    if (!finder)
        return NULL;
    struct resolver *resolver = NEW(struct resolver);
    resolver->trace = trace;
    resolver->options = options;
    resolver->finder = finder;
    resolver->symbolizer =
        symbolizer_create(trace, finder, pool, options->depth ? options->depth : LOOKUP_NAMES);
    resolver->jit_names = jit_names_create(trace, &options->search, resolver->symbolizer);
    resolver->unwinder = unwinder_create(trace, finder, resolver->symbolizer, resolver->jit_names);
    return resolver;
}

void resolver_destroy(struct resolver *resolver) {
    unwinder_destroy(resolver->unwinder);
    jit_names_destroy(resolver->jit_names);
    symbolizer_destroy(resolver->symbolizer);
    finder_destroy(resolver->finder);
    array_deinit(&resolver->stack_samples);
    array_deinit(&resolver->module_prefetched);
    array_deinit(&resolver->unnamed_generated);
    stack_builder_deinit(&resolver->builder);
    free(resolver);
}

bool resolver_may_fetch(const struct resolver *resolver) {
    const struct search_options *search = &resolver->options->search;
    return resolver->options->depth && (search->servers.count || search->offline);
}

static enum module_kind kind_of(const struct resolver *resolver, module_id module) {
    return trace_module(resolver->trace, module)->facts.kind;
}

static bool has_files(const struct resolver *resolver, module_id module) {
    enum module_kind kind = kind_of(resolver, module);
    return module && kind != MODULE_JIT && kind != MODULE_KERNEL_SYMBOL && kind != MODULE_IMPORTED;
}

// What the location still lacks, as flags of `enum need`.
static unsigned lacks(const struct resolver *resolver, const struct location *location) {
    unsigned lines = resolver->options->depth == LOOKUP_LINES ? NEED_LINES : 0;
    if (!location->finding.frames)
        return NEED_SYMBOLS | lines;
    return location->finding.no_lines ? lines : 0;
}

static bool is_due(const struct resolver *resolver, const struct location *location) {
    const struct resolver_options *options = resolver->options;
    if (!options->depth || !location->facts.module || (location->facts.flags & LOCATION_FIXED) ||
        kind_of(resolver, location->facts.module) == MODULE_IMPORTED)
        return false;
    return location->finding.depth < options->depth ||
           (options->searches_again && lacks(resolver, location));
}

void resolver_prefetch(struct resolver *resolver) {
    while (resolver->prefetched + 1 < resolver->trace->locations.count) {
        const struct location *location = trace_location(resolver->trace, ++resolver->prefetched);
        module_id module = location->facts.module;
        bool *prefetched = array_at(&resolver->module_prefetched, module);
        if (!*prefetched && has_files(resolver, module) && is_due(resolver, location)) {
            *prefetched = true;
            symbolizer_prefetch(resolver->symbolizer, module);
        }
    }
}

struct wanted_module {
    module_id module;
    uint64_t leaf_samples, samples;
    stack_id last_stack;
};

typedef ARRAY(struct wanted_module) wanted_modules; // by module; `module` is 0 if not wanted

static int hottest_first(const void *left, const void *right) {
    const struct wanted_module *a = left, *b = right;
    if (a->leaf_samples != b->leaf_samples)
        return COMPARE(b->leaf_samples, a->leaf_samples);
    return a->samples != b->samples ? COMPARE(b->samples, a->samples)
                                    : COMPARE(a->module, b->module);
}

static bool fetch(struct resolver *resolver, wanted_modules *wanted, unsigned needs) {
    array_sort(wanted, hottest_first);
    AUTO_ARRAY ARRAY(module_id) modules = {0};
    ARRAY_EACH(each, wanted)
        if (each->module && each->samples)
            array_push(&modules, each->module);
    return modules.count && finder_fetch(resolver->finder, modules.items, modules.count, needs);
}

static bool may_search_for(const struct resolver *resolver, const struct sample *sample) {
    recording_id recording = trace_thread(resolver->trace, sample->thread)->recording;
    return resolver->options->searches_again ||
           !trace_recording(resolver->trace, recording)->searched;
}

static module_id stopped_in(const struct trace *trace, const struct unfinished_walk *walk,
                            const struct sample *sample) {
    struct stack stack = trace_stack(trace, sample->stack);
    size_t depth = walk->kept->depth;
    return depth < stack.depth ? trace_location(trace, stack.locations[depth])->facts.module : 0;
}

// Each round of downloads takes the walks into modules that were out of sight before.
static void finish_walks(struct resolver *resolver, struct sample *samples,
                         struct unfinished_walk *walks, size_t count) {
    bool more_files = jit_names_refresh(resolver->jit_names);
    do {
        if (more_files)
            unwinder_reconsider(resolver->unwinder);
        AUTO_ARRAY wanted_modules wanted = {0};
        for (struct unfinished_walk *walk = walks; walk < walks + count; walk++) {
            struct sample *sample = &samples[walk->index];
            if (!walk->kept || !may_search_for(resolver, sample))
                continue;
            if ((more_files || walk->untried) &&
                !kept_snapshot_resume(walk->kept, resolver->trace, resolver->unwinder,
                                      &resolver->builder, sample))
                walk->kept = NULL;
            walk->untried = false;
            module_id module = walk->kept ? stopped_in(resolver->trace, walk, sample) : 0;
            if (has_files(resolver, module)) {
                array_at(&wanted, module)->module = module;
                wanted.items[module].samples++;
            }
        }
        more_files =
            resolver_may_fetch(resolver) && fetch(resolver, &wanted, NEED_CODE | NEED_SYMBOLS);
    } while (more_files);
}

void resolver_finish_stacks(struct resolver *resolver, struct sample *samples, size_t count,
                            struct unfinished_walk *walks, size_t walk_count) {
    resolver_prefetch(resolver);
    if (walk_count)
        finish_walks(resolver, samples, walks, walk_count);
    for (struct sample *sample = samples; count--; sample++) {
        if (resolver->options->depth && trace_thread(resolver->trace, sample->thread)->jit &&
            may_search_for(resolver, sample))
            jit_names_refine(resolver->jit_names, sample);
        *array_at(&resolver->stack_samples, sample->stack) += sample->count;
    }
}

static void weigh(const struct resolver *resolver, wanted_modules *wanted) {
    for (stack_id id = 1; id < resolver->stack_samples.count; id++) {
        struct stack stack = trace_stack(resolver->trace, id);
        uint64_t samples = resolver->stack_samples.items[id];
        for (size_t i = 0; i < stack.depth; i++) {
            module_id module = trace_location(resolver->trace, stack.locations[i])->facts.module;
            struct wanted_module *each = array_at(wanted, module);
            each->leaf_samples += i ? 0 : samples;
            each->samples += each->last_stack == id ? 0 : samples;
            each->last_stack = id;
        }
    }
}

typedef ARRAY(location_id) location_list;

// Leaves in the list the locations that still lack something.
static bool fetch_for(struct resolver *resolver, location_list *locations) {
    AUTO_ARRAY wanted_modules wanted = {0};
    unsigned needs = 0;
    size_t lacking = 0;
    ARRAY_EACH(id, locations) {
        const struct location *location = trace_location(resolver->trace, *id);
        module_id module = location->facts.module;
        if (!lacks(resolver, location) || !has_files(resolver, module))
            continue;
        needs |= lacks(resolver, location);
        array_at(&wanted, module)->module = module;
        locations->items[lacking++] = *id;
    }
    locations->count = lacking;
    if (lacking)
        weigh(resolver, &wanted);
    return fetch(resolver, &wanted, needs);
}

static void name_generated(struct resolver *resolver, size_t first_new) {
    __typeof__(&resolver->unnamed_generated) list = &resolver->unnamed_generated;
    if (!list->count)
        return;
    size_t first = jit_names_refresh(resolver->jit_names) ? 0 : first_new;
    jit_names_run(resolver->jit_names, list->items + first, list->count - first);
    size_t unnamed = first;
    for (size_t i = first; i < list->count; i++)
        if (!trace_location(resolver->trace, list->items[i])->finding.frames)
            list->items[unnamed++] = list->items[i];
    list->count = unnamed;
}

void resolver_name_locations(struct resolver *resolver) {
    resolver_prefetch(resolver);
    AUTO_ARRAY location_list due = {0};
    size_t first_generated = resolver->unnamed_generated.count;
    while (resolver->named + 1 < resolver->trace->locations.count) {
        const struct location *location = trace_location(resolver->trace, ++resolver->named);
        if (!is_due(resolver, location))
            continue;
        if (kind_of(resolver, location->facts.module) == MODULE_JIT)
            array_push(&resolver->unnamed_generated, resolver->named);
        else
            array_push(&due, resolver->named);
    }
    name_generated(resolver, first_generated);
    if (!due.count)
        return;
    symbolizer_run(resolver->symbolizer, due.items, due.count);
    if (resolver_may_fetch(resolver) && fetch_for(resolver, &due))
        symbolizer_run(resolver->symbolizer, due.items, due.count);
}
