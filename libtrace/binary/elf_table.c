#include "libtrace/binary/elf_table.h"

#include <limits.h>

enum { VERSION_HIDDEN = 0x8000 };

Elf_Data *elf_table_data(const struct elf_table *table, const struct elf_section *section) {
    return elf_getdata(elf_getscn(table->elf, (size_t)(section - table->file->sections.items)),
                       NULL);
}

static void open_section(struct elf_table *table, const struct elf_section *section) {
    const struct elf_file *file = table->file;
    table->entries = elf_table_data(table, section);
    if (section->header.sh_link < file->sections.count)
        table->names = elf_file_section_bytes(file, &file->sections.items[section->header.sh_link]);
    // With a NUL at the end, no name needs checking, which would touch every page of them.
    table->damaged =
        !table->entries || !table->names.left || table->names.at[table->names.left - 1];
    if (table->damaged)
        return;
    table->count = table->entries->d_size / gelf_fsize(table->elf, ELF_T_SYM, 1, EV_CURRENT);
    ARRAY_EACH(other, &file->sections) {
        if (other->header.sh_link != (size_t)(section - file->sections.items))
            continue;
        if (other->header.sh_type == SHT_SYMTAB_SHNDX)
            table->large_indexes = elf_table_data(table, other);
        if (other->header.sh_type == SHT_GNU_versym)
            table->versions = elf_table_data(table, other);
    }
}

struct elf_table elf_table_open(const struct elf_file *file, uint32_t type) {
    struct elf_table table = {.file = file};
    if (!file)
        return table;
    table.elf = elf_file_handle(file);
    // Section headers come last, so they are what a cut file loses first.
    table.damaged = file->header.e_shoff && file->sections.count < 2;
    ARRAY_EACH(section, &file->sections)
        if (section->header.sh_type == type && !table.entries)
            open_section(&table, section);
    return table;
}

void elf_table_close(struct elf_table *table) {
    elf_end(table->elf);
}

bool elf_table_read(const struct elf_table *table, size_t index, struct elf_table_entry *entry) {
    Elf32_Word large_index = 0;
    GElf_Sym *symbol = &entry->symbol;
    if (index >= table->count || index > INT_MAX ||
        !gelf_getsymshndx(table->entries, table->large_indexes, (int)index, symbol, &large_index))
        return false;
    entry->section = symbol->st_shndx == SHN_XINDEX ? large_index : symbol->st_shndx;
    bool special = symbol->st_shndx >= SHN_LORESERVE && symbol->st_shndx != SHN_XINDEX;
    if (special || entry->section >= table->file->sections.count)
        entry->section = 0;
    bool named = symbol->st_name < table->names.left;
    entry->name = named ? (const char *)table->names.at + symbol->st_name : "";
    GElf_Versym version;
    entry->old_version = table->versions && gelf_getversym(table->versions, (int)index, &version) &&
                         version & VERSION_HIDDEN;
    return true;
}

bool elf_table_relocation(Elf_Data *data, size_t index, GElf_Rela *relocation) {
    if (!data || index > INT_MAX)
        return false;
    if (data->d_type == ELF_T_RELA)
        return gelf_getrela(data, (int)index, relocation);
    GElf_Rel plain;
    if (!gelf_getrel(data, (int)index, &plain))
        return false;
    *relocation = (GElf_Rela){plain.r_offset, plain.r_info, 0};
    return true;
}
