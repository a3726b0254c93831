#include "libtrace/locate/function_extents.h"

#include <dwarf.h>

enum { ENTRY_SIZE = 8 };

static uint64_t read_relative(struct cursor *cursor, uint64_t base) {
    return base + (uint64_t)(int32_t)cursor_u32(cursor);
}

struct function_extents function_extents_of(const struct elf_file *file) {
    // The version and the three encodings that every linker writes.
    static const uint8_t usual[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                    DW_EH_PE_datarel | DW_EH_PE_sdata4};
    struct function_extents extents = {.file = file};
    if (!file || file->header.e_ident[EI_DATA] != ELFDATA2LSB)
        return extents;
    ARRAY_EACH(segment, &file->segments) {
        if (segment->p_type != PT_GNU_EH_FRAME)
            continue;
        struct cursor index = elf_file_bytes_at(file, segment->p_vaddr);
        const uint8_t *header = cursor_take(&index, sizeof usual + sizeof(uint32_t));
        if (header && memcmp(header, usual, sizeof usual) == 0) {
            uint32_t count = cursor_u32(&index);
            extents.base = segment->p_vaddr;
            extents.entries = cursor_split(&index, count, ENTRY_SIZE);
        }
    }
    return extents;
}

// The first entry that starts at or after the address; an empty cursor if there is none.
static struct cursor entry_from(const struct function_extents *extents, uint64_t address) {
    size_t low = 0;
    for (size_t high = extents->entries.left / ENTRY_SIZE; low < high;) {
        size_t middle = low + (high - low) / 2;
        struct cursor entry = cursor_range(extents->entries, middle * ENTRY_SIZE, ENTRY_SIZE);
        if (read_relative(&entry, extents->base) < address)
            low = middle + 1;
        else
            high = middle;
    }
    return cursor_range(extents->entries, low * ENTRY_SIZE, ENTRY_SIZE);
}

uint64_t function_extents_end(const struct function_extents *extents, uint64_t start) {
    struct cursor entry = entry_from(extents, start);
    if (!entry.left || read_relative(&entry, extents->base) != start)
        return 0;
    // After an FDE's length and CIE. Finding the start there proves the encoding of the size too.
    uint64_t fields = read_relative(&entry, extents->base) + 2 * sizeof(uint32_t);
    struct cursor fde = elf_file_bytes_at(extents->file, fields);
    if (read_relative(&fde, fields) != start)
        return 0;
    return start + cursor_u32(&fde);
}

uint64_t function_extents_next(const struct function_extents *extents, uint64_t address) {
    struct cursor entry = entry_from(extents, address + 1);
    return entry.left ? read_relative(&entry, extents->base) : UINT64_MAX;
}

bool function_extents_around(const struct elf_file *file, uint64_t address,
                             struct address_range *extent) {
    struct function_extents extents = function_extents_of(file);
    struct cursor next = entry_from(&extents, address + 1);
    size_t later = next.left ? (size_t)(next.at - extents.entries.at) : extents.entries.left;
    if (!later)
        return false;
    struct cursor entry = cursor_range(extents.entries, later - ENTRY_SIZE, ENTRY_SIZE);
    uint64_t start = read_relative(&entry, extents.base);
    uint64_t end = function_extents_end(&extents, start);
    bool holds = start <= address && address < end;
    if (holds)
        *extent = (struct address_range){start, end};
    return holds;
}
