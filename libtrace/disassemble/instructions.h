// The decoded instructions of one body of code, with their samples.
#pragma once

#include "libtrace/annotate/annotation.h"
#include "libtrace/disassemble/disassembler.h"

struct listed_instruction {
    uint64_t address;
    struct decoded decoded;
    const uint8_t *bytes;
    const char *text;   // printable
    const char *target; // its name; "" if it has none
    location_id location;
    struct cost cost; // a caller's samples count in the total of its call
    uint32_t loop_depth;
    bool starts_loop, ends_loop;
};

struct listed_instructions {
    struct listed_instruction *items; // in order of address
    size_t count, capacity;
};

// The instruction that holds an address, or NULL.
struct listed_instruction *listed_instruction_at(const struct listed_instructions *instructions,
                                                 uint64_t address);
