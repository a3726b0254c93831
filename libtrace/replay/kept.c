#include "libtrace/replay/kept.h"

struct place place_in_mapping(struct trace *trace, const struct mapping *mapping, uint64_t address,
                              uint32_t flags) {
    uint64_t bias = mapping->start - mapping->offset;
    struct location_facts facts = {
        .module = mapping->module, .offset = address - bias, .flags = flags};
    return (struct place){.bias = bias, .location = trace_add_location(trace, facts)};
}

static int compare_mappings(const void *left, const void *right) {
    const struct mapping *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->end, b->end);
}

size_t mappings_sort_distinct(struct mapping *mappings, size_t count) {
    if (count)
        qsort(mappings, count, sizeof *mappings, compare_mappings);
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++)
        if (!distinct || compare_mappings(&mappings[i], &mappings[distinct - 1]) != 0)
            mappings[distinct++] = mappings[i];
    return distinct;
}

struct kept_snapshot *kept_snapshot_copy(const struct kept_snapshot *kept, struct arena *arena) {
    struct kept_snapshot *copy = arena_copy(arena, kept, sizeof *kept);
    copy->snapshot.stack = arena_copy(arena, kept->snapshot.stack, kept->snapshot.stack_size);
    copy->mappings =
        arena_copy(arena, kept->mappings, kept->mapping_count * sizeof *kept->mappings);
    return copy;
}

struct kept_space {
    struct trace *trace;
    const struct kept_snapshot *kept;
};

static int compare_address(const void *key, const void *item) {
    uint64_t address = *(const uint64_t *)key;
    const struct mapping *mapping = item;
    return address < mapping->start ? -1 : address >= mapping->end;
}

static struct place resolve(void *context, uint64_t address, uint32_t flags) {
    const struct kept_space *space = context;
    uint64_t inside = address - (flags & LOCATION_RETURN);
    const struct mapping *mapping =
        bsearch(&inside, space->kept->mappings, space->kept->mapping_count, sizeof *mapping,
                compare_address);
    return mapping ? place_in_mapping(space->trace, mapping, address, flags) : (struct place){0};
}

bool kept_snapshot_resume(struct kept_snapshot *kept, struct trace *trace,
                          struct unwinder *unwinder, struct stack_builder *builder,
                          struct sample *sample) {
    stack_builder_load(builder, trace, sample->stack, sample->placement);
    size_t old_depth = builder->locations.count;
    if (kept->depth >= old_depth || kept->snapshot.architecture == ARCH_OTHER)
        return false;
    stack_builder_truncate(builder, kept->depth);

    struct kept_space context = {trace, kept};
    struct code_space space = {resolve, &context, REASON_BAD_ADDRESS};
    struct walk walk;
    unwinder_walk(unwinder, &kept->snapshot, &space, builder, &walk);
    if (walk.end != REASON_ROOT && builder->locations.count < old_depth)
        return true;

    sample->stack = trace_add_stack(trace, builder, walk.end);
    sample->placement = trace_add_placement(trace, builder);
    if (walk.wanted) {
        kept->snapshot = walk.resume;
        kept->depth = walk.resume_depth;
    }
    return walk.wanted;
}
