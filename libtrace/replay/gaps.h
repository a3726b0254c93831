// The stretches of time in which a recording lacks records. Zeroed, there are none.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "libtrace/base/array.h"

struct gap {
    uint64_t start, end;
};

struct gaps {
    ARRAY(struct gap) ahead; // those not yet reached, the latest first
    bool is_unsorted;
    uint64_t reached_end; // the latest end of the others
};

void gaps_deinit(struct gaps *gaps);
void gaps_add(struct gaps *gaps, uint64_t start, uint64_t end);

// Whether any overlaps that time. From one call to the next, `end` does not go back.
bool gaps_overlap(struct gaps *gaps, uint64_t start, uint64_t end);
