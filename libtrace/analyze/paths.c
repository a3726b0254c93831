#include "libtrace/analyze/paths.h"

struct key_span {
    uint32_t count;
    uint32_t first; // the key itself if there is only one; else an index into `keys`
};

// The keys of each location, outermost first, worked out once.
struct location_keys {
    struct view *view;
    const struct path_keys *source;
    struct key_span *spans;
    key_list keys;
};

void call_paths_deinit(struct call_paths *paths) {
    array_deinit(&paths->list);
    interner_deinit(&paths->sequences);
}

static struct key_span work_out(struct location_keys *known, location_id location) {
    const struct path_keys *source = known->source;
    struct frames frames = view_frames(known->view, location);
    if (frames.count <= 1)
        return (struct key_span){1, source->of_frame(source->context, location,
                                                     frames.count ? frames.items : NULL, false)};
    struct key_span span = {(uint32_t)frames.count, (uint32_t)known->keys.count};
    for (size_t i = frames.count; i--;)
        array_push(&known->keys, source->of_frame(source->context, location, &frames.items[i],
                                                  i + 1 < frames.count));
    return span;
}

static inline void add_location(struct location_keys *known, location_id location, key_list *path) {
    struct key_span *span = &known->spans[location];
    if (!span->count)
        *span = work_out(known, location);
    array_reserve(path, path->count + span->count);
    const uint32_t *keys = span->count == 1 ? &span->first : array_at(&known->keys, span->first);
    uint32_t *end = path->items + path->count;
    for (uint32_t i = 0, count = span->count; i < count; i++)
        end[i] = keys[i];
    path->count += span->count;
}

// Adds locations from the last on while each is known to have one key, and returns how many.
static size_t add_plain_locations(const struct location_keys *known, const location_id *locations,
                                  size_t count, key_list *path) {
    array_reserve(path, path->count + count);
    const struct key_span *spans = known->spans;
    uint32_t *end = path->items + path->count;
    size_t added = 0;
    for (; added < count && spans[locations[count - 1 - added]].count == 1; added++)
        end[added] = spans[locations[count - 1 - added]].first;
    path->count += added;
    return added;
}

static void make_path(struct location_keys *known, const struct profile_row *row, key_list *path) {
    path->count = 0;
    if (known->source->add_root)
        known->source->add_root(known->source->context, row, path);
    struct stack stack = view_stack(known->view, row->stack);
    for (size_t left = stack.depth; left;) {
        left -= add_plain_locations(known, stack.locations, left, path);
        if (left)
            add_location(known, stack.locations[--left], path);
    }
    if (!path->count)
        add_location(known, 0, path);
    for (size_t i = 0, j = path->count - 1; known->source->leaf_first && i < j; i++, j--) {
        uint32_t key = path->items[i];
        path->items[i] = path->items[j];
        path->items[j] = key;
    }
}

enum { GROUP_SIZE = 32 };

// Rows that are added together, so that they wait for memory together.
struct group {
    const struct profile_row *rows[GROUP_SIZE];
    key_list paths[GROUP_SIZE];
    size_t count;
};

static void add_group(struct call_paths *paths, struct location_keys *known, struct group *group) {
    struct interner_key keys[GROUP_SIZE];
    for (size_t i = 0; i < group->count; i++) {
        struct stack stack = trace_stack(known->view->trace, group->rows[i]->stack);
        for (size_t at = 0; at < stack.depth; at++)
            __builtin_prefetch(&known->spans[stack.locations[at]]);
    }
    for (size_t i = 0; i < group->count; i++) {
        key_list *path = &group->paths[i];
        make_path(known, group->rows[i], path);
        keys[i] = (struct interner_key){path->items, path->count * sizeof *path->items, 0, 0};
    }
    interner_add_all(&paths->sequences, keys, group->count);
    for (size_t i = 0; i < group->count; i++) {
        struct call_path *sum = array_at(&paths->list, keys[i].id - 1);
        sum->keys = interner_bytes(&paths->sequences, keys[i].id);
        sum->depth = (uint32_t)group->paths[i].count;
        weight_add(&sum->weight, (struct weight){group->rows[i]->samples, group->rows[i]->period});
    }
    group->count = 0;
}

void call_paths_add(struct call_paths *paths, const struct profile *profile, event_id event,
                    struct view *view, const struct path_keys *keys) {
    struct location_keys known = {
        .view = view,
        .source = keys,
        .spans = allocate_table(view->trace->locations.count, sizeof *known.spans)};
    struct group group = {0};
    ARRAY_EACH(row, &profile->rows) {
        if (row->event == event)
            group.rows[group.count++] = row;
        if (group.count == GROUP_SIZE)
            add_group(paths, &known, &group);
    }
    add_group(paths, &known, &group);
    for (size_t i = 0; i < GROUP_SIZE; i++)
        array_deinit(&group.paths[i]);
    free(known.spans);
    array_deinit(&known.keys);
}
