#include "elf_image.h"

#include <string.h>

static bool fits(size_t size, Elf64_Off offset, Elf64_Xword length) {
    return offset <= size && length <= size - offset;
}

struct elf_image elf_image_of(const char *bytes, size_t size) {
    const Elf64_Ehdr *header = (const void *)bytes;
    if (size < sizeof *header || memcmp(bytes, ELFMAG, SELFMAG) != 0 ||
        bytes[EI_CLASS] != ELFCLASS64 ||
        !fits(size, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr)))
        return (struct elf_image){0};
    const Elf64_Shdr *sections = (const void *)(bytes + header->e_shoff);
    for (const Elf64_Shdr *table = sections; table < sections + header->e_shnum; table++) {
        if (table->sh_type != SHT_SYMTAB || table->sh_link >= header->e_shnum)
            continue;
        const Elf64_Shdr *names = &sections[table->sh_link];
        if (fits(size, table->sh_offset, table->sh_size) &&
            fits(size, names->sh_offset, names->sh_size) && names->sh_size &&
            !bytes[names->sh_offset + names->sh_size - 1])
            return (struct elf_image){sections,
                                      header->e_shnum,
                                      (const void *)(bytes + table->sh_offset),
                                      table->sh_size / sizeof(Elf64_Sym),
                                      bytes + names->sh_offset,
                                      names->sh_size};
    }
    return (struct elf_image){0};
}

const char *elf_image_name(const struct elf_image *image, const Elf64_Sym *symbol) {
    return symbol->st_name < image->names_size ? image->names + symbol->st_name : "";
}
