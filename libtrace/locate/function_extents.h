// Where functions start and end according to .eh_frame_hdr, which survives stripping.
#pragma once

#include "libtrace/locate/elf_file.h"
#include "libtrace/model/module.h"

struct function_extents {
    const struct elf_file *file;
    uint64_t base;
    struct cursor entries; // empty if the file has no index
};

// Takes NULL too.
struct function_extents function_extents_of(const struct elf_file *file);

// The end of the function that starts at exactly this address, or 0 if none does.
uint64_t function_extents_end(const struct function_extents *extents, uint64_t start);

// The start of the first function after the address, or UINT64_MAX.
uint64_t function_extents_next(const struct function_extents *extents, uint64_t address);

// The function that holds the address. Takes a NULL file too.
bool function_extents_around(const struct elf_file *file, uint64_t address,
                             struct address_range *extent);
