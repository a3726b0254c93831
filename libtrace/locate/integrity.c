#include "libtrace/locate/integrity.h"

#include "libtrace/locate/debug_sections.h"

enum { PAGE = 4096, NEWEST_DWARF = 5 };

static bool has_only_zeroes(struct cursor bytes) {
    return bytes.left && !*bytes.at && memcmp(bytes.at, bytes.at + 1, bytes.left - 1) == 0;
}

// A small section may be blank as a whole. A symbol table starts with one blank entry.
static bool has_hole(struct cursor bytes) {
    if (bytes.left > sizeof(Elf64_Sym) && has_only_zeroes(bytes))
        return true;
    while (bytes.left >= PAGE)
        if (has_only_zeroes(cursor_split(&bytes, PAGE, 1)))
            return true;
    return false;
}

// Each unit starts with its length and its version. A linker may pad between them with zeroes.
static bool has_sound_units(struct cursor units) {
    if (has_only_zeroes(units))
        return false;
    for (size_t padding = 0; units.left >= sizeof(uint32_t) && padding < PAGE;) {
        uint64_t length = cursor_u32(&units);
        struct cursor unit =
            cursor_split(&units, length == UINT32_MAX ? cursor_u64(&units) : length, 1);
        uint16_t version = cursor_u16(&unit);
        if (length && (units.overrun || version < 2 || version > NEWEST_DWARF))
            return false;
        padding = length ? 0 : padding + sizeof(uint32_t);
    }
    return units.left < sizeof(uint32_t);
}

static const char *check_dwarf(const struct elf_file *file) {
    struct debug_sections sections;
    debug_sections_init(&sections, file,
                        1 << DEBUG_INFO | 1 << DEBUG_ABBREV | 1 << DEBUG_STR | 1 << DEBUG_LINE,
                        NULL);
    const struct cursor *bytes = sections.bytes;
    const char *damaged = sections.damaged                      ? "DWARF"
                          : !has_sound_units(bytes[DEBUG_INFO]) ? ".debug_info"
                          : !has_sound_units(bytes[DEBUG_LINE]) ? ".debug_line"
                          : has_hole(bytes[DEBUG_ABBREV])       ? ".debug_abbrev"
                          : has_hole(bytes[DEBUG_STR])          ? ".debug_str"
                                                                : NULL;
    debug_sections_deinit(&sections);
    return damaged;
}

const char *integrity_check(const struct elf_file *file, bool thorough) {
    static const char *const tables[] = {".symtab", ".strtab"};
    for (size_t i = 0; i < LENGTH(tables); i++)
        if (has_hole(elf_file_section_bytes(file, elf_file_section(file, tables[i]))))
            return tables[i];
    return thorough && file->header.e_ident[EI_DATA] == ELFDATA2LSB && file->header.e_type != ET_REL
               ? check_dwarf(file)
               : NULL;
}
