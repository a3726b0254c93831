// The options of perf record for a request, on this machine and for this user.
#pragma once

#include "libtrace/base/arena.h"
#include "tools/record/abilities.h"
#include "tools/record/request.h"

struct plan {
    const struct request *request;
    struct abilities abilities;
    struct text_list known_options;
    bool records_wakers;
    unsigned snapshot_size; // 0 for frame pointers
    size_t buffer_kib;
    struct arena arena;
};

// Exits on a request that makes no sense, or if perf cannot record here.
void plan_init(struct plan *plan, const struct request *request);
void plan_deinit(struct plan *plan);

// Samples in a second.
unsigned plan_frequency(const struct plan *plan);

// Fills `out` with all options but those that name the processes. The words live with the plan.
void plan_list_options(struct plan *plan, struct text_list *out);

// For when the user's other recordings have taken some of what may be locked. False if the buffer
// is as small as it can be.
bool plan_halve_buffer(struct plan *plan);
