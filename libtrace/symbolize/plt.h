// Names for the stubs of procedure linkage tables, which have no symbols.
#pragma once

#include "libtrace/locate/elf_file.h"
#include "libtrace/symbolize/symbol_table.h"

bool section_is_plt(const struct elf_section *section);

// Adds "memcpy@plt" for each stub, and the section's name for the code that they share.
// `resolvers` is sorted and holds the IFUNC symbols, by which a file's calls to its own are named.
// Each is at its resolver or, from lld, at its stub.
void plt_add_symbols(struct symbol_table *table, const struct elf_file *code,
                     const struct symbol_table *resolvers);
