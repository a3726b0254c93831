// Call paths: the stacks of a profile as sequences of keys, root first, with equal ones added up.
// What a key stands for, such as a function or a module, is up to the caller.
#pragma once

#include "libtrace/analyze/profile.h"
#include "libtrace/analyze/view.h"

typedef ARRAY(uint32_t) key_list;

struct weight {
    uint64_t samples, period;
};

static inline void weight_add(struct weight *sum, struct weight more) {
    sum->samples += more.samples;
    sum->period += more.period;
}

struct call_path {
    const uint32_t *keys;
    uint32_t depth; // never 0
    struct weight weight;
};

// Zeroed, it is empty.
struct call_paths {
    ARRAY(struct call_path) list;
    struct interner sequences;
};

struct path_keys {
    // Called once for each shown frame. `frame` is NULL for a location without a name, and
    // `location` is 0 for a path that would otherwise be empty.
    uint32_t (*of_frame)(void *context, location_id location, const struct frame *frame,
                         bool inlined);
    // Adds the keys that come before a row's frames. May be NULL.
    void (*add_root)(void *context, const struct profile_row *row, key_list *keys);
    void *context;
    bool leaf_first;
};

void call_paths_deinit(struct call_paths *paths);

// Adds the rows of one event.
void call_paths_add(struct call_paths *paths, const struct profile *profile, event_id event,
                    struct view *view, const struct path_keys *keys);
