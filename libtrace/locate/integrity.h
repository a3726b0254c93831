// Finds damage inside an ELF file whose headers are sound. Such a file would pass for a stripped
// one.
#pragma once

#include "libtrace/locate/elf_file.h"

// Returns the name of a section that is damaged, or NULL. No checksum covers these files, so this
// finds only what no linker writes: a page of zeroes among the symbols or the DWARF, units that do
// not fill their section, and compressed data that does not inflate. Without `thorough` it reads
// only the symbols, which is quick.
const char *integrity_check(const struct elf_file *file, bool thorough);
