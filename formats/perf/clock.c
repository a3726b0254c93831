#include "formats/perf/clock.h"

#include <fcntl.h>

#include "libtrace/base/nanoseconds.h"

static const uint64_t TOLERANCE = 2 * SECOND;

// Two runs must arrive at the same offset, for their output to be the same.
static const uint64_t GRAIN = 50000000;

// perf's clock counts from boot, much as CLOCK_MONOTONIC does. If by that reckoning the first
// record was made when its file was, then the recording is of this boot and the clocks agree.
void perf_estimate_clock(struct recording *recording, const struct source *source,
                         uint64_t first_time) {
    struct statx status;
    if (!S_ISREG(source->status.st_mode) || source->descriptor < 0 ||
        statx(source->descriptor, "", AT_EMPTY_PATH, STATX_BTIME, &status) != 0 ||
        !(status.stx_mask & STATX_BTIME))
        return;
    uint64_t created = nanoseconds_of_statx(status.stx_btime);
    uint64_t offset = nanoseconds_monotonic_offset() / GRAIN * GRAIN;
    if (first_time + offset - created + TOLERANCE >= 2 * TOLERANCE)
        return;
    recording->wall_clock_offset = offset;
    recording->saved = nanoseconds_of(source->status.st_mtim);
}
