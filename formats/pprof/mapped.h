// The mappings that both kinds of profile list, and the locations in them.
#pragma once

#include "libtrace/model/trace.h"

// Zeroed, it stands for an address that is in none.
struct profile_mapping {
    uint64_t start, end, offset, inode;
    string_id path, build_id;
};

struct profile_location {
    location_id id;
    uint64_t bias;
};

// One that is yet to be symbolized, if its mapping has a file. `flags` are location flags.
struct profile_location mapped_address(struct trace *trace, recording_id recording,
                                       const struct profile_mapping *mapping, uint64_t address,
                                       uint32_t flags);

// One whose frames the profile has, innermost first.
struct profile_location mapped_frames(struct trace *trace, const struct profile_mapping *mapping,
                                      uint64_t address, const struct frame *frames, size_t count);
