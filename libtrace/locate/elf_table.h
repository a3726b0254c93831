// The entries of a .symtab or a .dynsym, for one thread.
#pragma once

#include "libtrace/locate/elf_file.h"

struct elf_table {
    const struct elf_file *file;
    Elf *elf;
    Elf_Data *entries, *large_indexes, *versions;
    struct cursor names;
    size_t count; // 0 if the file has no such table
    bool damaged;
};

struct elf_table_entry {
    GElf_Sym symbol;
    const char *name; // in the file's bytes; "" if it has none
    size_t section;   // its index; 0 for an undefined or absolute symbol
    bool old_version;
};

// `type` is SHT_SYMTAB or SHT_DYNSYM. Takes a NULL file too.
struct elf_table elf_table_open(const struct elf_file *file, uint32_t type);
void elf_table_close(struct elf_table *table);

#define AUTO_ELF_TABLE __attribute__((cleanup(elf_table_close)))

bool elf_table_read(const struct elf_table *table, size_t index, struct elf_table_entry *entry);

// The content of any section of the table's file, or NULL. It lasts until the table is closed.
Elf_Data *elf_table_data(const struct elf_table *table, const struct elf_section *section);

static inline bool elf_section_has_relocations(const struct elf_section *section) {
    return section->header.sh_type == SHT_RELA || section->header.sh_type == SHT_REL;
}

// Entry `index` of the data of a SHT_RELA or SHT_REL section. False past the last one.
bool elf_table_relocation(Elf_Data *data, size_t index, GElf_Rela *relocation);
