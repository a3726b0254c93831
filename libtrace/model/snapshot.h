// Snapshots: the registers and the top of the stack, as `perf record --call-graph dwarf` takes
// them.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "libtrace/base/arena.h"
#include "libtrace/model/location.h"

// Streams store these numbers.
enum architecture { ARCH_OTHER, ARCH_X86_64, ARCH_AARCH64, ARCH_COUNT };

enum { REGISTER_COUNT = 32, AARCH64_LINK_REGISTER = 30 };

// A module placed in a process: `start` is at `offset` in it.
struct mapping {
    uint64_t start, end, offset;
    module_id module;
};

struct snapshot {
    enum architecture architecture;
    uint64_t pc;
    uint32_t pc_flags;                  // the location flags of the pc's frame
    uint32_t known_registers;           // bit N is set if registers[N] holds a value
    uint64_t registers[REGISTER_COUNT]; // by DWARF number
    uint64_t stack_address;             // of stack[0]
    const uint8_t *stack;
    size_t stack_size;
    bool stack_is_cut; // the copy filled all the room that it had, so the real stack may go on
    bool is_precise;   // the registers may be those from after the instruction at `pc`
};

// A walk that stopped for lack of a file, with all that is needed to resume it later.
struct suspended_unwind {
    struct snapshot snapshot;
    size_t depth; // how many of the sample's locations come before the one at snapshot.pc
    const struct mapping *mappings; // those that its words point into, in order of address
    size_t mapping_count;
};

// Such a one has no stack, but only the link register, which may hold a caller that the chain
// lacks.
static inline bool suspended_unwind_is_of_chain(const struct suspended_unwind *suspended) {
    return suspended->snapshot.pc_flags & LOCATION_CHAINED;
}

// A copy that owns its stack and mappings, all in the arena.
struct suspended_unwind *suspended_unwind_copy(const struct suspended_unwind *suspended,
                                               struct arena *arena);

// Puts mappings in order of address without repeats, and returns how many are left.
size_t mappings_sort_distinct(struct mapping *mappings, size_t count);
