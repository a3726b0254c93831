// Where the kernel puts the sections of a .ko file, which has no addresses of its own.
#pragma once

#include "libtrace/locate/elf_file.h"

// The text starts here rather than at 0, which in DWARF marks a discarded function.
enum { MODULE_TEXT_ADDRESS = 0x10000, MODULE_TEXT_LIMIT = 1 << 30 };

// The address of each section, by index, for the caller to free. Code that the kernel frees after
// loading lies beyond the limit, and what is not code lies at 0.
uint64_t *module_layout(const struct elf_file *file);
