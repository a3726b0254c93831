// The date of a recording that does not state it.
#pragma once

#include "libtrace/model/sample.h"

// Sets the recording's wall_clock_offset, good to about two seconds, and `saved`, from the dates of
// its open file. They stay 0 unless the recording was made since this machine booted.
void recording_estimate_clock(struct recording *recording, int descriptor, uint64_t first_time);
