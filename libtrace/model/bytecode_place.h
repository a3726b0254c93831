// Where in its function's bytecode a Python frame was. It is the `version` of the location of one
// of trace-python's trampolines, and so is a fact of the sample. The line follows from it later, by
// the table that trace-python logged. Streams store these numbers.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    BYTECODE_UNIT = 2, // bytes
    BYTECODE_INDEX_BITS = 24,
    BYTECODE_SLACK_BITS = 6,
};

static const uint32_t bytecode_mark = 0x80000000, bytecode_undecided = 0xc0000000,
                      bytecode_unknown_build = 0xc0000001;

// It is at one of the instructions from byte `first` to byte `last`.
static inline uint32_t bytecode_place(uint64_t first, uint64_t last) {
    uint64_t index = first / BYTECODE_UNIT, slack = (last - first) / BYTECODE_UNIT;
    if (first % BYTECODE_UNIT || index >> BYTECODE_INDEX_BITS || slack >> BYTECODE_SLACK_BITS)
        return bytecode_undecided;
    return bytecode_mark | (uint32_t)(slack << BYTECODE_INDEX_BITS | index);
}

static inline bool version_is_bytecode_place(uint32_t version) {
    return version >= bytecode_mark && version <= bytecode_unknown_build;
}

// False unless the version came from bytecode_place and was decided.
static inline bool bytecode_place_range(uint32_t version, uint32_t *first, uint32_t *last) {
    *first = (version & ((1U << BYTECODE_INDEX_BITS) - 1)) * BYTECODE_UNIT;
    *last = *first +
            (version >> BYTECODE_INDEX_BITS & ((1U << BYTECODE_SLACK_BITS) - 1)) * BYTECODE_UNIT;
    return version >= bytecode_mark && version < bytecode_undecided;
}
