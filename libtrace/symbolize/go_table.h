// The table from which a Go program prints its own stack traces, which strip leaves in place:
// names, lines, inlined calls and the size of each frame. It reads that of Go 1.18 and later.
#pragma once

#include "libtrace/locate/binary.h"
#include "libtrace/symbolize/source_frame.h"

// Zeroed, it is empty.
struct go_table {
    struct cursor functions; // the index, and then a record for each
    struct cursor names, units, files, values, function_data;
    uint64_t count, text;
    uint8_t instruction_size;
    bool is_before_1_20;
};

// Takes NULL too. It points into the file, and any thread may read it.
struct go_table go_table_of(const struct elf_file *file);

// All three take a linker address, and fail for code that is not Go's.
bool go_table_symbol(const struct go_table *table, uint64_t address, struct symbol *symbol);
bool go_table_frame(const struct go_table *table, uint64_t address, struct go_frame *frame);

// Adds the frames, innermost first.
bool go_table_add_frames(const struct go_table *table, uint64_t address,
                         struct source_frames *frames);
