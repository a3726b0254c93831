// The vdso is stripped, and often an exported function only jumps to the one that does its work.
#pragma once

#include "libtrace/locate/elf_file.h"
#include "libtrace/symbolize/symbol_table.h"

// Gives each such function the name of the export that leads to it. The table is sorted, before
// and after.
void vdso_add_symbols(struct symbol_table *table, const struct elf_file *code);
