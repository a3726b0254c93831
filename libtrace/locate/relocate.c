#include "libtrace/locate/relocate.h"

#include "libtrace/locate/elf_table.h"
#include "libtrace/locate/module_layout.h"

// Other types occur only where variables are, which we do not read.
static const struct absolute_types {
    uint16_t machine;
    uint32_t four_bytes, eight_bytes;
} machines[] = {
    {EM_X86_64, R_X86_64_32, R_X86_64_64},      {EM_AARCH64, R_AARCH64_ABS32, R_AARCH64_ABS64},
    {EM_PPC64, R_PPC64_ADDR32, R_PPC64_ADDR64}, {EM_386, R_386_32, UINT32_MAX},
    {EM_ARM, R_ARM_ABS32, UINT32_MAX},
};

const struct elf_section *relocations_of(const struct elf_file *file,
                                         const struct elf_section *section) {
    if (file->header.e_type != ET_REL)
        return NULL;
    ARRAY_EACH(other, &file->sections)
        if (elf_section_has_relocations(other) &&
            other->header.sh_info == (size_t)(section - file->sections.items))
            return other;
    return NULL;
}

bool relocations_apply(const struct elf_file *file, const struct elf_section *relocations,
                       uint8_t *bytes, size_t size) {
    const struct absolute_types *types = NULL;
    for (size_t i = 0; i < LENGTH(machines); i++)
        if (machines[i].machine == file->header.e_machine)
            types = &machines[i];
    AUTO_ELF_TABLE struct elf_table table = elf_table_open(file, SHT_SYMTAB);
    Elf_Data *data = elf_table_data(&table, relocations);
    if (!types || !data)
        return false;
    AUTO_FREE uint64_t *layout = module_layout(file);
    GElf_Rela relocation;
    for (size_t i = 0; elf_table_relocation(data, i, &relocation); i++) {
        uint64_t type = GELF_R_TYPE(relocation.r_info);
        if (type != types->four_bytes && type != types->eight_bytes)
            continue;
        size_t width = type == types->four_bytes ? 4 : 8;
        struct cursor field = cursor_range(cursor_over(bytes, size), relocation.r_offset, width);
        struct elf_table_entry target;
        if (field.overrun || !elf_table_read(&table, GELF_R_SYM(relocation.r_info), &target))
            return false;
        uint64_t addend = relocations->header.sh_type == SHT_RELA ? (uint64_t)relocation.r_addend
                                                                  : cursor_number(&field, width);
        uint64_t value = htole64(layout[target.section] + target.symbol.st_value + addend);
        memcpy(bytes + relocation.r_offset, &value, width);
    }
    return true;
}
