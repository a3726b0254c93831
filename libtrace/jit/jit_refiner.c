#include "libtrace/jit/jit_refiner.h"

#include "libtrace/jit/jit_lookup.h"

// The samples for which a remembered answer holds.
struct validity {
    module_id process;
    uint32_t epoch;
    uint64_t first, last;
};

struct refined_location {
    struct validity validity;
    uint64_t old_bias, bias;
    location_id location;
    bool came_named; // by a stream; a name that this run gave it says nothing of a sample's time
};

struct refined_stack {
    struct validity validity;
    placement_id old_placement, placement;
    stack_id stack;
};

// Where a process has a file. V8 lists its builtins where they were loaded, but runs a second
// mapping of them that is nearer to its generated code.
struct file_biases {
    uint64_t items[2];
    size_t count;
};

struct jit_refiner {
    struct trace *trace;
    struct jit_search *search;
    struct symbolizer *symbolizer;
    struct stack_builder builder;
    ARRAY(struct refined_location) locations; // by the location that came in
    ARRAY(struct refined_stack) stacks;       // by the stack that came in
    ARRAY(uint64_t) settled; // by location: the process and epoch in which it never changes
    struct interner process_files;
    ARRAY(struct file_biases) biases; // by process_files
};

// What a sample asks: `first` is its time, and `last` too unless it has none.
typedef struct validity question;

struct jit_refiner *jit_refiner_create(struct trace *trace, struct jit_search *search,
                                       struct symbolizer *symbolizer) {
    struct jit_refiner *refiner = NEW(struct jit_refiner);
    *refiner = (struct jit_refiner){.trace = trace, .search = search, .symbolizer = symbolizer};
    return refiner;
}

void jit_refiner_destroy(struct jit_refiner *refiner) {
    stack_builder_deinit(&refiner->builder);
    array_deinit(&refiner->locations);
    array_deinit(&refiner->stacks);
    array_deinit(&refiner->settled);
    interner_deinit(&refiner->process_files);
    array_deinit(&refiner->biases);
    free(refiner);
}

static bool answers(const struct validity *validity, const question *asked) {
    return validity->process == asked->process && validity->epoch == asked->epoch &&
           validity->first <= asked->first && asked->last <= validity->last;
}

static struct validity at_any_time(const question *asked) {
    return (struct validity){asked->process, asked->epoch, 0, UINT64_MAX};
}

static void narrow(struct validity *validity, uint64_t first, uint64_t last) {
    if (first > validity->first)
        validity->first = first;
    if (last < validity->last)
        validity->last = last;
}

static uint32_t version_of(struct jit_refiner *refiner, const question *asked, uint64_t address,
                           struct validity *validity) {
    if (asked->first != asked->last)
        return jit_version_unknown;
    struct jit_version found =
        jit_version_at(refiner->search, asked->process, address, asked->first);
    narrow(validity, found.first, found.last);
    return found.version;
}

static void refine_generated(struct jit_refiner *refiner, const question *asked,
                             struct refined_location *refined) {
    struct location location = *trace_location(refiner->trace, refined->location);
    if (location.facts.version != jit_version_unknown || refined->came_named)
        return;
    location.facts.version =
        version_of(refiner, asked, location_lookup_offset(&location), &refined->validity);
    if (location.facts.version != jit_version_unknown)
        refined->location = trace_add_location(refiner->trace, location.facts);
}

static struct file_biases biases_of(struct jit_refiner *refiner, module_id process, module_id file,
                                    uint64_t bias) {
    const module_id key[] = {process, file};
    struct file_biases *known =
        array_at(&refiner->biases, interner_add(&refiner->process_files, key, sizeof key));
    if (!known->count || (known->count == 1 && known->items[0] != bias))
        known->items[known->count++] = bias;
    uint64_t other = known->items[0] == bias ? known->items[known->count - 1] : known->items[0];
    return (struct file_biases){{bias, other}, other == bias ? 1 : 2};
}

static bool file_names(struct jit_refiner *refiner, location_id location) {
    if (!trace_location(refiner->trace, location)->finding.depth)
        symbolizer_run(refiner->symbolizer, &location, 1);
    return trace_location(refiner->trace, location)->finding.frames;
}

// Code inside a file becomes the process's generated code if only the process names it.
static void refine_in_file(struct jit_refiner *refiner, const question *asked,
                           struct refined_location *refined) {
    struct location location = *trace_location(refiner->trace, refined->location);
    struct file_biases biases =
        biases_of(refiner, asked->process, location.facts.module, refined->bias);
    for (size_t i = 0; i < biases.count && !location.finding.frames; i++) {
        uint64_t address = location_lookup_offset(&location) + biases.items[i];
        struct location_facts facts = {.offset = location.facts.offset + biases.items[i],
                                       .module = asked->process,
                                       .version =
                                           version_of(refiner, asked, address, &refined->validity),
                                       .flags = location.facts.flags};
        if (!jit_look_up(refiner->search, refiner->trace, facts.module, address, facts.version)
                 .name.left)
            continue;
        if (!file_names(refiner, refined->location)) {
            refined->location = trace_add_location(refiner->trace, facts);
            refined->bias -= biases.items[i];
        }
        return;
    }
}

static const struct refined_location *refine_location(struct jit_refiner *refiner,
                                                      const question *asked, location_id id,
                                                      uint64_t bias, bool placed) {
    struct refined_location *refined = array_at(&refiner->locations, id);
    if (answers(&refined->validity, asked) && refined->old_bias == bias)
        return refined;
    bool came_named = refined->location ? refined->came_named
                                        : trace_location(refiner->trace, id)->finding.frames != 0;
    *refined = (struct refined_location){at_any_time(asked), bias, bias, id, came_named};
    struct location_facts facts = trace_location(refiner->trace, id)->facts;
    if (!facts.module || facts.flags & (LOCATION_FIXED | LOCATION_KERNEL))
        return refined;
    if (facts.module == asked->process)
        refine_generated(refiner, asked, refined);
    else if (placed && trace_module(refiner->trace, facts.module)->facts.kind == MODULE_FILE)
        refine_in_file(refiner, asked, refined);
    return refined;
}

static struct refined_stack refine_stack(struct jit_refiner *refiner, const question *asked,
                                         const struct sample *sample) {
    struct refined_stack result = {at_any_time(asked), sample->placement, sample->placement,
                                   sample->stack};
    struct stack_builder *builder = &refiner->builder;
    stack_builder_load(builder, refiner->trace, sample->stack, sample->placement);
    bool changed = false;
    // Root first, so that a file's first mapping is seen before its second.
    for (size_t i = builder->locations.count; i--;) {
        const struct refined_location *refined =
            refine_location(refiner, asked, builder->locations.items[i], builder->biases.items[i],
                            sample->placement);
        narrow(&result.validity, refined->validity.first, refined->validity.last);
        if (refined->location != builder->locations.items[i])
            changed = true;
        else if (sample->placement && sample->has_time && !refined->validity.first &&
                 refined->validity.last == UINT64_MAX)
            *array_at(&refiner->settled, refined->location) = map_key(asked->process, asked->epoch);
        builder->locations.items[i] = refined->location;
        builder->biases.items[i] = refined->bias;
    }
    if (changed)
        result.stack = trace_add_stack(refiner->trace, builder,
                                       trace_stack(refiner->trace, sample->stack).end);
    if (changed && sample->placement)
        result.placement = trace_add_placement(refiner->trace, builder);
    return result;
}

// The common case, which this finds with one small table.
static bool is_settled(const struct jit_refiner *refiner, const question *asked, stack_id id) {
    struct stack stack = trace_stack(refiner->trace, id);
    uint64_t mark = map_key(asked->process, asked->epoch);
    for (size_t i = 0; i < stack.depth; i++)
        if (stack.locations[i] >= refiner->settled.count ||
            refiner->settled.items[stack.locations[i]] != mark)
            return false;
    return true;
}

void jit_refiner_run(struct jit_refiner *refiner, struct sample *sample) {
    module_id process = trace_thread(refiner->trace, sample->thread)->jit;
    if (!process || !trace_module(refiner->trace, process)->process)
        return;
    struct jit_chosen_files chosen = jit_search_chosen(refiner->search, process);
    if (!chosen.map && !chosen.dump && !chosen.log && !jit_search_parent(refiner->search, process))
        return;
    question asked = {process, jit_search_epoch(refiner->search), 0, UINT64_MAX};
    if (is_settled(refiner, &asked, sample->stack))
        return;
    if (sample->has_time)
        asked.first = asked.last = sample->time;
    struct refined_stack *refined = array_at(&refiner->stacks, sample->stack);
    if (!answers(&refined->validity, &asked) || refined->old_placement != sample->placement)
        *refined = refine_stack(refiner, &asked, sample);
    sample->stack = refined->stack;
    sample->placement = refined->placement;
}
