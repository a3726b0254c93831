// A frame as a binary's debug info has it.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct source_frame {
    const char *function; // mangled if DWARF has that. NULL, in the outermost only, if unknown
    const char *file;     // "" if unknown
    uint32_t line;
};

struct source_frames {
    struct source_frame *items;
    size_t count, capacity;
};
