// MiniDebugInfo: an ELF file with the symbols that .dynsym lacks, packed into .gnu_debugdata.
#pragma once

#include "libtrace/locate/elf_file.h"

// The file inside the section, for the caller to close. NULL if it is damaged.
struct elf_file *mini_debug_info_open(const struct elf_file *file,
                                      const struct elf_section *section);
