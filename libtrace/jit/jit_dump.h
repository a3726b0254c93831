// Jitdumps: the log in which a process says when it loaded or moved each body of generated code.
// The format is that of tools/perf/Documentation/jitdump-specification.txt in Linux.
#pragma once

#include "libtrace/base/cursor.h"
#include "libtrace/base/error.h"
#include "libtrace/jit/jit_ranges.h"

// One body of code at one place. A move makes two: the place left empty, and the new one.
struct jit_dump_body {
    uint64_t time;
    struct address_range extent;
    struct cursor name, code; // both empty for a place that was left
    struct cursor eh_frame;   // may be empty
    size_t first_line, line_count;
    size_t order; // in the file
};

struct jit_dump_line {
    uint64_t offset; // in the body
    uint32_t line;
    struct cursor file; // empty if the runtime garbled it
    size_t order;
};

// Bodies are numbered from 1 in order of time. A zeroed dump is empty.
struct jit_dump {
    ARRAY(struct jit_dump_body) bodies;
    struct jit_ranges extents; // by the same numbers
    ARRAY(struct jit_dump_line) lines;
    uint64_t line_shift;
    bool cycle_clock; // times count CPU cycles, not CLOCK_MONOTONIC
    bool cut;         // some record is unfinished or damaged
};

// Takes the records that are whole. The bytes must outlive the dump. False if it is no jitdump.
bool jit_dump_parse(struct cursor bytes, struct jit_dump *dump, struct error *error);
void jit_dump_deinit(struct jit_dump *dump);

static inline const struct jit_dump_body *jit_dump_body(const struct jit_dump *dump,
                                                        uint32_t number) {
    return &dump->bodies.items[number - 1];
}

// How many bodies there had been at a time.
uint32_t jit_dump_count_at(const struct jit_dump *dump, uint64_t time);

// The line of an address in a body, or NULL.
const struct jit_dump_line *jit_dump_line_at(const struct jit_dump *dump, uint32_t number,
                                             uint64_t address);
