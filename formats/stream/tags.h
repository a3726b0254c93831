// The numbers of the trace stream, which trace(5) specifies. None of them may change.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "formats/magic/magic.h"

enum { STREAM_VERSION = 1, STREAM_HEADER_SIZE = sizeof STREAM_MAGIC + 4 };

// A writer ends a block sooner only at a pause in its input, and at its end.
enum { FULL_BLOCK_SIZE = 256 << 10 };

enum stream_tag {
    TAG_STRING = 1,
    TAG_RECORDING = 2,
    TAG_EVENT = 3,
    TAG_MODULE = 4,
    TAG_LOCATION = 5,
    TAG_STACK = 6,
    TAG_PLACEMENT = 7,
    TAG_THREAD = 8,
    TAG_SAMPLE = 9,
    TAG_SNAPSHOT = 10,
    TAG_FINDING = 11,
    TAG_PROCESS = 12,
    TAG_SEARCH = 13,
    TAG_TOTALS = 14,
    TAG_END = 15,
    TAG_DOUBT = 16,
    TAG_UNIT = 17,
    TAG_LAYOUT = 18,
    TAG_PAYLOAD = 19,
    TAG_SPAN = 20,
    TAG_SPAN_SNAPSHOT = 21,
    TAG_LIMIT
};

// Whether a record defines the next number of its kind.
static inline bool tag_defines(uint64_t tag) {
    return tag <= TAG_THREAD || tag == TAG_LAYOUT;
}

enum recording_flag { RECORDING_MONOTONIC = 1, RECORDING_SEARCHED = 2, RECORDING_HAS_SPANS = 4 };
enum snapshot_flag { SNAPSHOT_CUT = 1, SNAPSHOT_PRECISE = 2 };

// Signed numbers are stored so that those near zero are small.
static inline uint64_t zigzag(int64_t value) {
    return (uint64_t)value << 1 ^ (value < 0 ? UINT64_MAX : 0);
}

static inline int64_t unzigzag(uint64_t value) {
    return (int64_t)(value >> 1 ^ -(value & 1));
}
