// The symbolize stage: decides which locations are looked up, and what is downloaded for them.
#pragma once

#include "libtrace/pipeline/lookups.h"

// Set `lookups`, and zero the rest.
struct naming {
    const struct lookups *lookups;
    ARRAY(uint64_t) stack_samples; // by stack, of all the samples so far
    location_id prefetched, named; // how far each has got through the trace's locations
    ARRAY(bool) module_prefetched;
    ARRAY(location_id) unnamed_generated; // a map that is still being written may yet list them
};

void naming_deinit(struct naming *naming);

// Starts to load the files of the locations that are new.
void naming_prefetch(struct naming *naming);

// Says that the sample will be added soon.
static inline void naming_expect_sample(const struct naming *naming, const struct sample *sample) {
    array_prefetch(&naming->stack_samples, sample->stack);
    array_prefetch(&naming->lookups->trace->last_user_by_stack, sample->stack);
}

// Counts a sample whose unwinding is over. Where its time decides which generated code was at an
// address, it gets another stack.
void naming_add_sample(struct naming *naming, struct sample *sample);

// Gives a finding to every location that is new.
void naming_run(struct naming *naming);
