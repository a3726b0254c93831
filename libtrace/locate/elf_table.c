#include "libtrace/locate/elf_table.h"

#include <limits.h>

enum { VERSION_HIDDEN = 0x8000 };

Elf_Data *elf_table_data(const struct elf_table *table, const struct elf_section *section) {
    return elf_getdata(elf_getscn(table->elf, (size_t)(section - table->file->sections.items)),
                       NULL);
}

// If the string table ends in a NUL, every name in it does. Checking each would touch every page.
static bool names_end(const struct elf_table *table) {
    return table->names.left && !table->names.at[table->names.left - 1];
}

static void open_section(struct elf_table *table, const struct elf_section *section) {
    const struct elf_file *file = table->file;
    table->entries = elf_table_data(table, section);
    if (section->header.sh_link < file->sections.count)
        table->names = elf_file_section_bytes(file, &file->sections.items[section->header.sh_link]);
    table->damaged = !table->entries || !names_end(table);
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

static uint64_t dynamic_value(const struct elf_file *file, uint64_t tag) {
    size_t word = file->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
    ARRAY_EACH(segment, &file->segments) {
        if (segment->p_type != PT_DYNAMIC)
            continue;
        struct cursor entries = cursor_range(file->bytes, segment->p_offset, segment->p_filesz);
        for (uint64_t found; (found = cursor_number(&entries, word)) != DT_NULL;) {
            uint64_t value = cursor_number(&entries, word);
            if (found == tag)
                return value;
        }
    }
    return 0;
}

static struct cursor dynamic_table(const struct elf_file *file, uint64_t tag) {
    uint64_t address = dynamic_value(file, tag);
    return address ? elf_file_bytes_at(file, address) : cursor_over(NULL, 0);
}

// Without section headers, only the hash tables give the number of symbols. In GNU's, the last
// symbol ends the chain of the highest bucket.
static uint64_t count_dynamic_symbols(const struct elf_file *file) {
    struct cursor hash = dynamic_table(file, DT_HASH);
    if (hash.left)
        return cursor_u64(&hash) >> 32;
    hash = dynamic_table(file, DT_GNU_HASH);
    uint64_t buckets = cursor_u32(&hash), first = cursor_u32(&hash), last = 0;
    uint64_t filter_words = cursor_u32(&hash);
    cursor_u32(&hash);
    cursor_split(&hash, filter_words, file->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4);
    for (struct cursor starts = cursor_split(&hash, buckets, 4); starts.left;) {
        uint32_t start = cursor_u32(&starts);
        last = start > last ? start : last;
    }
    cursor_split(&hash, last - first, 4);
    while (hash.left && !(cursor_u32(&hash) & 1))
        last++;
    return hash.overrun ? 0 : last + 1;
}

// A file that `sstrip` left without sections has what the dynamic linker needs.
static void open_dynamic(struct elf_table *table) {
    const struct elf_file *file = table->file;
    uint64_t count = count_dynamic_symbols(file);
    struct cursor symbols = dynamic_table(file, DT_SYMTAB);
    symbols = cursor_split(&symbols, count, gelf_fsize(table->elf, ELF_T_SYM, 1, EV_CURRENT));
    table->names = cursor_range(dynamic_table(file, DT_STRTAB), 0, dynamic_value(file, DT_STRSZ));
    if (!symbols.left || !names_end(table))
        return;
    table->entries =
        elf_getdata_rawchunk(table->elf, symbols.at - file->bytes.at, symbols.left, ELF_T_SYM);
    table->count = table->entries ? count : 0;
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
    if (type == SHT_DYNSYM && !file->header.e_shoff)
        open_dynamic(&table);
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
