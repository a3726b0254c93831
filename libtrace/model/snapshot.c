#include "libtrace/model/snapshot.h"

#include "libtrace/base/array.h"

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

struct suspended_unwind *suspended_unwind_copy(const struct suspended_unwind *suspended,
                                               struct arena *arena) {
    struct suspended_unwind *copy = arena_copy(arena, suspended, sizeof *suspended);
    copy->snapshot.stack =
        arena_copy(arena, suspended->snapshot.stack, suspended->snapshot.stack_size);
    copy->mappings = arena_copy(arena, suspended->mappings,
                                suspended->mapping_count * sizeof *suspended->mappings);
    return copy;
}
