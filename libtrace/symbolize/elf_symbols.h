// The functions that a binary's ELF files name: .symtab, .dynsym, MiniDebugInfo, PLT stubs and
// Go's own table.
#pragma once

#include "libtrace/locate/binary.h"
#include "libtrace/locate/function_extents.h"
#include "libtrace/symbolize/go_table.h"
#include "libtrace/symbolize/symbol_table.h"

struct elf_symbols {
    struct symbol_table table; // by linker address; for a .ko file, as module_layout.h has it
    struct elf_file *mini;     // unpacked MiniDebugInfo, which names point into
    struct function_extents extents;
    struct go_table go;
    bool damaged; // a table could not be read
};

// Any thread may load. `is_vdso` adds the local functions that exported ones jump to.
void elf_symbols_init(struct elf_symbols *symbols, const struct binary *binary, bool is_vdso);
void elf_symbols_deinit(struct elf_symbols *symbols);

// Whether an address that no symbol covers only aligns the next function.
bool elf_symbols_is_padding(const struct elf_symbols *symbols, uint64_t address);

// The function that starts at the address, if it is one that signal handlers return to. No call
// comes before such a return address.
const struct table_symbol *elf_symbols_signal_return(const struct elf_symbols *symbols,
                                                     uint64_t address);

// The address of a symbol of any kind in the file's .symtab. It reads the whole table.
bool elf_symbols_address_of(const struct elf_file *file, const char *name, uint64_t *address);
