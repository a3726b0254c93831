#include "libtrace/replay/gaps.h"

void gaps_deinit(struct gaps *gaps) {
    array_deinit(&gaps->ahead);
}

void gaps_add(struct gaps *gaps, uint64_t start, uint64_t end) {
    array_push(&gaps->ahead, (struct gap){start, end});
    gaps->is_unsorted = true;
}

static int latest_first(const void *left, const void *right) {
    return COMPARE(((const struct gap *)right)->start, ((const struct gap *)left)->start);
}

bool gaps_overlap(struct gaps *gaps, uint64_t start, uint64_t end) {
    if (gaps->is_unsorted)
        array_sort(&gaps->ahead, latest_first);
    gaps->is_unsorted = false;
    while (gaps->ahead.count && gaps->ahead.items[gaps->ahead.count - 1].start < end) {
        uint64_t reached = gaps->ahead.items[--gaps->ahead.count].end;
        gaps->reached_end = reached > gaps->reached_end ? reached : gaps->reached_end;
    }
    return gaps->reached_end > start;
}
