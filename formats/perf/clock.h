// The date of a recording that does not state it.
#pragma once

#include "formats/source.h"

// What to add to the recording's times to get nanoseconds since 1970, good to about two seconds.
// Known only for a recording made since this machine booted; 0 for any other.
uint64_t perf_wall_clock_offset(const struct source *source, uint64_t first_time);
