#include "libtrace/locate/recording_clock.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "libtrace/base/nanoseconds.h"

static const uint64_t TOLERANCE = 2 * SECOND;

// Two runs must arrive at the same offset, for their output to be the same.
static const uint64_t GRAIN = 50000000;

// perf's clock counts from boot, much as CLOCK_MONOTONIC does. So we take the first record's time
// for a monotonic one. If that falls when the file was created, the recording is of this boot.
void recording_estimate_clock(struct recording *recording, int descriptor, uint64_t first_time) {
    struct statx status;
    if (recording->wall_clock_offset || !recording->input_is_file ||
        statx(descriptor, "", AT_EMPTY_PATH, STATX_BTIME, &status) != 0 ||
        !(status.stx_mask & STATX_BTIME))
        return;
    uint64_t created = nanoseconds_of_statx(status.stx_btime);
    uint64_t offset = nanoseconds_monotonic_offset() / GRAIN * GRAIN;
    if (first_time + offset - created + TOLERANCE >= 2 * TOLERANCE)
        return;
    recording->wall_clock_offset = offset;
    recording->saved = recording->input_mtime;
}
