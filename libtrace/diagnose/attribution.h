// How many samples have a named leaf function, and what the largest gaps are: the short form of a
// diagnosis, which every tool gives.
#pragma once

#include "libtrace/model/trace.h"

enum { ATTRIBUTION_GAPS = 3 };

struct attribution {
    uint64_t samples, attributed;
    struct attribution_gap {
        enum reason reason;
        module_id module;
        uint64_t samples; // 0 if there are no more gaps
    } gaps[ATTRIBUTION_GAPS];
};

// `stack_samples` is indexed by stack. A sample with no address at all does not count.
struct attribution attribution_measure(const struct trace *trace, const uint64_t *stack_samples,
                                       size_t stack_limit);

// The share, from 0 to 1, of those samples in which any frame has this ambiguity.
double attribution_share_in_doubt(const struct trace *trace, const uint64_t *stack_samples,
                                  size_t stack_limit, enum reason ambiguity);
