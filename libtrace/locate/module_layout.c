#include "libtrace/locate/module_layout.h"

#include "libtrace/base/text.h"

// As layout_sections in the kernel's module loader: executable sections in the file's order, each
// at its own alignment, with ".init" sections in memory of their own.
uint64_t *module_layout(const struct elf_file *file) {
    uint64_t *addresses = allocate_zeroed(file->sections.count + 1, sizeof *addresses);
    uint64_t text = MODULE_TEXT_ADDRESS, elsewhere = MODULE_TEXT_ADDRESS + MODULE_TEXT_LIMIT;
    bool predictable = true;
    for (size_t i = 0; i < file->sections.count; i++) {
        const struct elf_section *section = &file->sections.items[i];
        const GElf_Shdr *header = &section->header;
        if (!(header->sh_flags & SHF_ALLOC) || !(header->sh_flags & SHF_EXECINSTR))
            continue;
        // The loader gives these stubs their size, which moves whatever follows them.
        if (strcmp(section->name, ".plt") == 0 || strcmp(section->name, ".stubs") == 0 ||
            strcmp(section->name, ".text.ftrace_trampoline") == 0)
            predictable = false;
        bool in_text = predictable && !text_starts_with(section->name, ".init");
        uint64_t *next = in_text ? &text : &elsewhere;
        uint64_t alignment = header->sh_addralign ? header->sh_addralign : 1;
        addresses[i] = (*next + alignment - 1) / alignment * alignment;
        *next = addresses[i] + header->sh_size;
    }
    return addresses;
}
