#include "libtrace/symbolize/elf_symbols.h"

#include "libtrace/base/text.h"
#include "libtrace/locate/elf_table.h"
#include "libtrace/locate/mini_debug_info.h"
#include "libtrace/locate/module_layout.h"
#include "libtrace/symbolize/plt.h"
#include "libtrace/symbolize/vdso.h"

enum section_kind { SECTION_OTHER, SECTION_CODE, SECTION_PLT };

struct reading {
    struct symbol_table *table, *resolvers;
    const struct elf_file *file;
    struct function_extents extents;
    const uint64_t *layout;         // for a relocatable file
    const enum section_kind *kinds; // by section
    bool has_locals;
    bool is_among_static;
};

// Compilers' labels, and the mapping symbols of Arm and RISC-V such as "$x" and "$d.1".
static bool is_annotation(const char *name) {
    return !*name || *name == '$' || text_starts_with(name, ".L") ||
           text_starts_with(name, ".annobin");
}

static uint32_t flags_of(const struct elf_table_entry *entry) {
    unsigned binding = GELF_ST_BIND(entry->symbol.st_info);
    return (binding == STB_LOCAL ? SYMBOL_LOCAL : 0U) | (binding == STB_WEAK ? SYMBOL_WEAK : 0U) |
           (entry->old_version ? SYMBOL_OLD_VERSION : 0U) |
           (GELF_ST_TYPE(entry->symbol.st_info) == STT_GNU_IFUNC ? SYMBOL_RESOLVER : 0U) |
           (entry->symbol.st_size ? 0U : SYMBOL_UNSIZED);
}

// How far a symbol without a size may reach. It must not swallow functions that lost their names.
static uint64_t unsized_limit(const struct reading *reading, uint64_t start, size_t index) {
    const struct elf_section *section = &reading->file->sections.items[index];
    uint64_t section_start = reading->layout ? reading->layout[index] : section->header.sh_addr;
    uint64_t section_end = section_start + section->header.sh_size;
    if (start < section_start || start >= section_end)
        return start;
    uint64_t end = function_extents_end(&reading->extents, start);
    if (end)
        return end;
    if (!reading->has_locals && strcmp(section->name, ".init") != 0 &&
        strcmp(section->name, ".fini") != 0)
        return start + 1;
    uint64_t next = function_extents_next(&reading->extents, start);
    return next < section_end ? next : section_end;
}

static void add_entry(const struct reading *reading, const struct elf_table_entry *entry) {
    unsigned type = GELF_ST_TYPE(entry->symbol.st_info);
    bool function = type == STT_FUNC || type == STT_GNU_IFUNC;
    // In a file without sections, only its type and size can tell that a symbol is code.
    bool sized_function = function && entry->symbol.st_size && entry->symbol.st_shndx != SHN_UNDEF;
    enum section_kind kind = reading->kinds[entry->section];
    if (sized_function && reading->file->sections.count < 2)
        kind = SECTION_CODE;
    if (kind == SECTION_OTHER || !entry->symbol.st_name)
        return;
    if (!function && ((type != STT_NOTYPE && type != STT_OBJECT) || is_annotation(entry->name)))
        return;
    uint64_t start =
        entry->symbol.st_value + (reading->layout ? reading->layout[entry->section] : 0);
    if (function && reading->file->header.e_machine == EM_ARM)
        start &= ~(uint64_t)1; // the bit that marks Thumb code
    uint64_t end = entry->symbol.st_size ? start + entry->symbol.st_size
                                         : unsized_limit(reading, start, entry->section);
    // Where a linker has symbols for its stubs, it spells them in a way of its own.
    if (kind == SECTION_CODE)
        symbol_table_add(
            reading->table, start, end, type == STT_OBJECT ? NULL : entry->name,
            flags_of(entry) |
                (reading->is_among_static && flags_of(entry) & SYMBOL_LOCAL ? SYMBOL_STATIC : 0U));
    if (type == STT_GNU_IFUNC || (function && kind == SECTION_PLT))
        symbol_table_add(reading->resolvers, start, start + 1, entry->name, flags_of(entry));
}

static enum section_kind *classify_sections(const struct elf_file *file) {
    enum section_kind *kinds = allocate_zeroed(file->sections.count + 1, sizeof *kinds);
    for (size_t i = 1; i < file->sections.count; i++) {
        const struct elf_section *section = &file->sections.items[i];
        if (section->header.sh_flags & SHF_EXECINSTR)
            kinds[i] = section_is_plt(section) ? SECTION_PLT : SECTION_CODE;
    }
    return kinds;
}

// GNU ld turns hidden symbols into local ones, and lists them last, under a file without a name.
static size_t find_first_hidden(const struct elf_table *table) {
    struct elf_table_entry entry;
    for (size_t i = table->count; i-- && elf_table_read(table, i, &entry);)
        if (GELF_ST_TYPE(entry.symbol.st_info) == STT_FILE)
            return entry.symbol.st_name ? table->count : i;
    return 0;
}

static void add_table(struct elf_symbols *symbols, struct symbol_table *resolvers,
                      const struct elf_file *file, uint32_t type) {
    AUTO_ELF_TABLE struct elf_table table = elf_table_open(file, type);
    symbols->damaged |= table.damaged;
    if (!file || !table.count)
        return;
    AUTO_FREE uint64_t *layout = file->header.e_type == ET_REL ? module_layout(file) : NULL;
    AUTO_FREE enum section_kind *kinds = classify_sections(file);
    struct reading reading = {&symbols->table, resolvers,          file, symbols->extents, layout,
                              kinds,           type == SHT_SYMTAB, false};
    size_t first_hidden = type == SHT_SYMTAB ? find_first_hidden(&table) : 0;
    array_reserve(&symbols->table.symbols, symbols->table.symbols.count + table.count);
    struct elf_table_entry entry;
    for (size_t i = 1; elf_table_read(&table, i, &entry); i++) {
        reading.is_among_static = i < first_hidden;
        add_entry(&reading, &entry);
    }
}

// It does unless `strip -K` or its like has cut it down.
static bool symtab_repeats_dynsym(const struct binary *binary) {
    if (!binary->code || !binary->symbols)
        return false;
    const struct elf_section *all = elf_file_section(binary->symbols, ".symtab");
    const struct elf_section *exported = elf_file_section(binary->code, ".dynsym");
    return all && exported && all->header.sh_size > exported->header.sh_size;
}

void elf_symbols_init(struct elf_symbols *symbols, const struct binary *binary, bool is_vdso) {
    struct symbol_table resolvers = {0};
    *symbols = (struct elf_symbols){.extents = function_extents_of(binary->code),
                                    .go = go_table_of(binary->code)};
    add_table(symbols, &resolvers, binary->symbols, SHT_SYMTAB);
    const struct elf_section *mini =
        binary->code && !binary->symbols ? elf_file_section(binary->code, ".gnu_debugdata") : NULL;
    if (mini) {
        symbols->mini = mini_debug_info_open(binary->code, mini);
        symbols->damaged |= !symbols->mini;
        add_table(symbols, &resolvers, symbols->mini, SHT_SYMTAB);
    }
    if (!symtab_repeats_dynsym(binary))
        add_table(symbols, &resolvers, binary->code, SHT_DYNSYM);
    symbol_table_sort(&resolvers);
    if (binary->code)
        plt_add_symbols(&symbols->table, binary->code, &resolvers);
    symbol_table_deinit(&resolvers);
    symbol_table_sort(&symbols->table);
    if (is_vdso && binary->code)
        vdso_add_symbols(&symbols->table, binary->code);
}

void elf_symbols_deinit(struct elf_symbols *symbols) {
    symbol_table_deinit(&symbols->table);
    elf_file_close(symbols->mini);
}

bool elf_symbols_is_padding(const struct elf_symbols *symbols, uint64_t address) {
    enum { WIDEST_ALIGNMENT = 64 };
    uint64_t start, end;
    return symbols->extents.entries.left &&
           symbol_table_gap(&symbols->table, address, &start, &end) &&
           end - start < WIDEST_ALIGNMENT && end - start < (end & -end) &&
           function_extents_next(&symbols->extents, start - 1) > address;
}

const struct table_symbol *elf_symbols_signal_return(const struct elf_symbols *symbols,
                                                     uint64_t address) {
    const struct table_symbol *symbol = symbol_table_find(&symbols->table, address);
    if (!symbol || symbol->start != address)
        return NULL;
    bool returns =
        strcmp(symbol->name, "__restore_rt") == 0 || strcmp(symbol->name, "__restore") == 0 ||
        (text_starts_with(symbol->name, "__kernel_") && text_ends_with(symbol->name, "sigreturn"));
    return returns ? symbol : NULL;
}

bool elf_symbols_address_of(const struct elf_file *file, const char *name, uint64_t *address) {
    AUTO_ELF_TABLE struct elf_table table = elf_table_open(file, SHT_SYMTAB);
    struct elf_table_entry entry;
    // Global symbols come last.
    for (size_t i = table.count; i-- && elf_table_read(&table, i, &entry);) {
        if (entry.symbol.st_shndx != SHN_UNDEF && strcmp(entry.name, name) == 0) {
            *address = entry.symbol.st_value;
            return true;
        }
    }
    return false;
}
