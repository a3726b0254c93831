// Samples added up by event, group and stack. What a group is, such as a comm or a CPU, is up to
// the caller. Its size follows the distinct stacks, not the samples. Zeroed, it is empty.
#pragma once

#include "libtrace/model/trace.h"

struct profile_row {
    event_id event;
    uint32_t group;
    stack_id stack;
    uint64_t samples, period;
};

struct profile {
    ARRAY(struct profile_row) rows; // in the order they were first seen

    // Most stacks are in one row only, which then costs no hashing.
    ARRAY(uint32_t) first_row; // by stack: index + 1
    struct interner other_keys;
    ARRAY(uint32_t) other_rows; // by key: index + 1

    struct profile_row queue[32];
    size_t queued;
};

void profile_deinit(struct profile *profile);
void profile_add(struct profile *profile, const struct sample *sample, uint32_t group);

// The same, but quicker, since it waits for the memory of many rows at once. The sample is in
// `rows` only after profile_flush.
void profile_queue(struct profile *profile, const struct sample *sample, uint32_t group);
void profile_flush(struct profile *profile);

// The preferred event if the profile has samples of it, or else the one that it has most of.
event_id profile_event(const struct profile *profile, event_id preferred);
