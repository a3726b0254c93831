// The symbols of a 64-bit ELF file that is in memory, whole.
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>

struct elf_image {
    const Elf64_Shdr *sections;
    size_t section_count;
    const Elf64_Sym *symbols;
    size_t symbol_count; // 0 if it has no .symtab, or is not such a file
    const char *names;
    size_t names_size;
};

struct elf_image elf_image_of(const char *bytes, size_t size);

const char *elf_image_name(const struct elf_image *image, const Elf64_Sym *symbol);
