// Linkers order and size their stubs differently, but each jumps through a slot of the GOT, and
// the slot's relocation says to what.
#include "libtrace/symbolize/plt.h"

#include "libtrace/base/buffer.h"
#include "libtrace/base/map.h"
#include "libtrace/locate/elf_table.h"

struct stub {
    uint64_t start, end, slot;
};

struct plt {
    const struct elf_file *code;
    struct elf_table imports;
    Elf_Data *lazy_relocations;
    ARRAY(struct stub) stubs;
    struct map name_by_slot; // UNNAMED, or a pointer to the name
    size_t unnamed;
};

enum { UNNAMED = 1, LONGEST_RETPOLINE = 32 };

bool section_is_plt(const struct elf_section *section) {
    static const char *const names[] = {".plt", ".plt.sec", ".plt.got", ".plt.bnd", ".iplt"};
    for (size_t i = 0; i < LENGTH(names); i++)
        if (strcmp(section->name, names[i]) == 0)
            return true;
    return false;
}

static bool skip(struct cursor *code, const char *opcode) {
    size_t size = strlen(opcode);
    return code->left >= size && memcmp(code->at, opcode, size) == 0 && cursor_take(code, size);
}

static uint64_t x86_64_slot(const struct plt *plt, struct cursor code, uint64_t address) {
    const uint8_t *start = code.at;
    bool marked = skip(&code, "\xf3\x0f\x1e\xfa"); // endbr64
    GElf_Rela relocation;
    if (marked && skip(&code, "\x68")) // push: the lazy half of a stub in .plt.sec
        return elf_table_relocation(plt->lazy_relocations, cursor_u32(&code), &relocation)
                   ? relocation.r_offset
                   : 0;
    if (skip(&code, "\x41\xbb")) // mold's mov to r11d
        cursor_u32(&code);
    skip(&code, "\xf2"); // bnd
    // jmp *slot(%rip), or mov slot(%rip),%r11 in lld's retpoline
    if (!skip(&code, "\xff\x25") && !skip(&code, "\x4c\x8b\x1d"))
        return 0;
    int32_t distance = (int32_t)cursor_u32(&code);
    return address + (uint64_t)(code.at - start) + (uint64_t)distance;
}

static uint64_t aarch64_slot(const struct plt *plt, struct cursor code, uint64_t address) {
    (void)plt;
    if (skip(&code, "\x5f\x24\x03\xd5")) // bti c
        address += 4;
    uint32_t adrp = cursor_u32(&code), ldr = cursor_u32(&code);
    if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211) // x16, then x17
        return 0;
    uint32_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
    int64_t distance = (int64_t)(int32_t)(pages << 11) * 2;
    return (address & ~(uint64_t)0xfff) + (uint64_t)distance + (ldr >> 10 & 0xfff) * 8;
}

static const struct stub_form {
    uint16_t machine;
    uint32_t irelative;
    size_t alignment, longest;
    uint64_t (*slot)(const struct plt *plt, struct cursor code, uint64_t address);
} forms[] = {
    {EM_X86_64, R_X86_64_IRELATIVE, 8, 16, x86_64_slot},
    {EM_AARCH64, R_AARCH64_IRELATIVE, 4, 24, aarch64_slot},
};

static void find_stubs(struct plt *plt, const struct stub_form *form,
                       const struct elf_section *section) {
    uint64_t address = section->header.sh_addr, previous_slot = 0;
    for (struct cursor code = elf_file_section_bytes(plt->code, section); code.left;
         cursor_take(&code, form->alignment), address += form->alignment) {
        uint64_t slot = form->slot(plt, code, address);
        if (!slot || slot == previous_slot)
            continue;
        previous_slot = slot;
        struct cursor start = code;
        uint64_t longest = skip(&start, "\x4c\x8b\x1d") ? LONGEST_RETPOLINE : form->longest;
        uint64_t size = code.left < longest ? code.left : longest;
        array_push(&plt->stubs, (struct stub){address, address + size, slot});
        uint64_t *name = map_at(&plt->name_by_slot, slot);
        plt->unnamed += !*name;
        *name = UNNAMED;
    }
}

static void name_slots(struct plt *plt, const struct stub_form *form, Elf_Data *relocations,
                       const struct symbol_table *resolvers) {
    GElf_Rela relocation;
    for (size_t i = 0; plt->unnamed && elf_table_relocation(relocations, i, &relocation); i++) {
        size_t import = GELF_R_SYM(relocation.r_info);
        bool indirect = GELF_R_TYPE(relocation.r_info) == form->irelative;
        if ((!import && !indirect) || map_get(&plt->name_by_slot, relocation.r_offset) != UNNAMED)
            continue;
        const struct table_symbol *resolver =
            indirect ? symbol_table_find(resolvers, (uint64_t)relocation.r_addend) : NULL;
        struct elf_table_entry entry = {.name = resolver ? resolver->name : ""};
        if (import)
            elf_table_read(&plt->imports, import, &entry);
        if (*entry.name) {
            *map_at(&plt->name_by_slot, relocation.r_offset) = (uintptr_t)entry.name;
            plt->unnamed--;
        }
    }
}

// Backwards, so that each stub ends where the next real one starts.
static void add_stubs(struct symbol_table *table, const struct plt *plt,
                      const struct symbol_table *resolvers) {
    AUTO_ARRAY struct buffer text = {0};
    uint64_t next = 0;
    for (size_t i = plt->stubs.count; i--;) {
        struct stub stub = plt->stubs.items[i];
        uint64_t found = map_get(&plt->name_by_slot, stub.slot);
        const struct table_symbol *own = symbol_table_find(resolvers, stub.start);
        if (found == UNNAMED && !own)
            continue;
        const char *name = found == UNNAMED ? own->name : (const char *)(uintptr_t)found;
        text.count = 0;
        buffer_add(&text, name, strcspn(name, "@$"));
        buffer_add_text(&text, "@plt");
        symbol_table_add(table, stub.start, next > stub.start && next < stub.end ? next : stub.end,
                         arena_copy(&table->names, text.items, text.count), 0);
        next = stub.start;
    }
}

static void add_all_stubs(struct symbol_table *table, const struct elf_file *code,
                          const struct stub_form *form, const struct symbol_table *resolvers) {
    struct plt plt = {.code = code, .imports = elf_table_open(code, SHT_DYNSYM)};
    const struct elf_section *lazy = elf_file_section(code, ".rela.plt");
    plt.lazy_relocations = lazy ? elf_table_data(&plt.imports, lazy) : NULL;
    ARRAY_EACH(section, &code->sections)
        if (section_is_plt(section))
            find_stubs(&plt, form, section);
    name_slots(&plt, form, plt.lazy_relocations, resolvers);
    ARRAY_EACH(section, &code->sections)
        if (section != lazy && elf_section_has_relocations(section) &&
            section->header.sh_flags & SHF_ALLOC)
            name_slots(&plt, form, elf_table_data(&plt.imports, section), resolvers);
    add_stubs(table, &plt, resolvers);
    map_deinit(&plt.name_by_slot);
    array_deinit(&plt.stubs);
    elf_table_close(&plt.imports);
}

void plt_add_symbols(struct symbol_table *table, const struct elf_file *code,
                     const struct symbol_table *resolvers) {
    if (code->header.e_type == ET_REL)
        return;
    ARRAY_EACH(section, &code->sections)
        if (section_is_plt(section))
            symbol_table_add(table, section->header.sh_addr,
                             section->header.sh_addr + section->header.sh_size, section->name,
                             SYMBOL_LOCAL);
    for (size_t i = 0; i < LENGTH(forms); i++)
        if (forms[i].machine == code->header.e_machine)
            add_all_stubs(table, code, &forms[i], resolvers);
}
