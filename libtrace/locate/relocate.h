// Relocations in the debug sections of a .ko file, which no linker has applied.
#pragma once

#include "libtrace/locate/elf_file.h"

// The section that holds the relocations for this one, or NULL if it needs none.
const struct elf_section *relocations_of(const struct elf_file *file,
                                         const struct elf_section *section);

// Applies them to a copy of the section, with the addresses of module_layout.h. False if they are
// damaged, or are for a machine whose relocations we do not know.
bool relocations_apply(const struct elf_file *file, const struct elf_section *relocations,
                       uint8_t *bytes, size_t size);
