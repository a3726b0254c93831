// Decides what is looked for and when: it finishes the stacks of samples and names their locations,
// with the finder, the unwinder, the symbolizer and the JIT names. For the trace's own thread.
#pragma once

#include "libtrace/unwind/unwinder.h"

struct resolver_options {
    struct search_options search;
    enum lookup_depth depth; // with LOOKUP_NONE nothing is named or downloaded
    // Whether to look again for what an earlier run did not find. If not, a stream's findings
    // stand.
    bool searches_again;
};

struct resolver {
    struct finder *finder;
    struct symbolizer *symbolizer;
    struct jit_names *jit_names;
    struct unwinder *unwinder;
    ARRAY(uint64_t) stack_samples; // by stack, of all the samples so far

    struct trace *trace;
    const struct resolver_options *options;
    location_id prefetched, named; // how far each has got through the trace's locations
    ARRAY(bool) module_prefetched;
    ARRAY(location_id) unnamed_generated;
    struct stack_builder builder;
};

struct unfinished_walk {
    size_t index;               // of its sample
    struct kept_snapshot *kept; // NULL once it is finished
    bool untried;               // it comes from an earlier run, and has not met this one's files
};

// The options outlive the resolver. NULL with an error if they name something unusable.
struct resolver *resolver_create(struct trace *trace, struct pool *pool,
                                 const struct resolver_options *options, struct error *error);
void resolver_destroy(struct resolver *resolver);

bool resolver_may_fetch(const struct resolver *resolver);

// Starts to load the files of the locations that are new.
void resolver_prefetch(struct resolver *resolver);

// Gives the samples their final stacks, and counts them.
void resolver_finish_stacks(struct resolver *resolver, struct sample *samples, size_t count,
                            struct unfinished_walk *walks, size_t walk_count);

// Gives a finding to every location that is new, downloading files for the hottest modules first.
void resolver_name_locations(struct resolver *resolver);
