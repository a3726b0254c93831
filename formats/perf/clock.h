// The date of a recording that does not state it.
#pragma once

#include "formats/source.h"
#include "libtrace/model/sample.h"

// Sets the recording's wall_clock_offset, good to about two seconds, and `saved`. They are known
// only for a recording made since this machine booted, and stay 0 for any other.
void perf_estimate_clock(struct recording *recording, const struct source *source,
                         uint64_t first_time);
