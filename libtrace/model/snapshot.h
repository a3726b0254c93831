// Snapshots: the registers and the top of the stack, as `perf record --call-graph dwarf` takes
// them.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "libtrace/model/ids.h"

// Streams store these numbers.
enum architecture { ARCH_OTHER, ARCH_X86_64, ARCH_AARCH64, ARCH_COUNT };

enum { REGISTER_COUNT = 32 };

// A module placed in a process: `start` is at `offset` in it.
struct mapping {
    uint64_t start, end, offset;
    module_id module;
};

struct snapshot {
    enum architecture architecture;
    uint64_t pc;
    uint32_t pc_flags;                  // LOCATION_RETURN and LOCATION_GUESSED, of the pc's frame
    uint32_t known_registers;           // bit N is set if registers[N] holds a value
    uint64_t registers[REGISTER_COUNT]; // by DWARF number
    uint64_t stack_address;             // of stack[0]
    const uint8_t *stack;
    size_t stack_size;
    bool stack_is_cut; // the copy filled all the room that it had, so the real stack may go on
};

// The rest of a walk that lacked a file, with all that a later run needs to finish it.
struct kept_snapshot {
    struct snapshot snapshot;
    size_t depth; // how many of the sample's locations come before the one at snapshot.pc
    const struct mapping *mappings; // those that its words point into, in order of address
    size_t mapping_count;
};
