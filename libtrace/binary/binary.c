#include "libtrace/binary/binary.h"

// Linkers put each segment at the first offset that agrees with its address modulo the alignment.
// That can be repeated for as long as the segments so far are as large in the file as in memory,
// which a writable one need not be, and no gap between them is more than alignment explains.
static bool lay_out_again(const struct elf_file *debug, uint64_t offset, uint64_t *address) {
    const GElf_Phdr *previous = NULL;
    uint64_t file_end = 0;
    ARRAY_EACH(segment, &debug->segments) {
        if (segment->p_type != PT_LOAD)
            continue;
        uint64_t alignment = segment->p_align;
        if (!alignment || (alignment & (alignment - 1)) || (segment->p_flags & PF_W))
            return false;
        uint64_t padding = (segment->p_vaddr - file_end) & (alignment - 1);
        if (previous) {
            uint64_t gap = segment->p_vaddr - (previous->p_vaddr + previous->p_memsz);
            if (gap != padding && gap != padding + alignment)
                return false;
        } else if (padding) {
            return false;
        }
        uint64_t start = file_end + padding;
        if ((segment->p_flags & PF_X) && offset - start < segment->p_memsz) {
            *address = offset - start + segment->p_vaddr;
            return true;
        }
        file_end = start + segment->p_memsz;
        previous = segment;
    }
    return false;
}

// eu-strip copies the program headers into a debug file as they were; objcopy empties them.
static bool keeps_offsets(const struct elf_file *debug) {
    ARRAY_EACH(segment, &debug->segments)
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
            return segment->p_filesz == segment->p_memsz;
    return false;
}

bool binary_offset_to_address(const struct binary *binary, uint64_t offset, uint64_t *address) {
    if (binary->code)
        return elf_file_offset_to_address(binary->code, offset, address);
    const struct elf_file *debug = binary->debug ? binary->debug : binary->symbols;
    if (!debug)
        return false;
    return keeps_offsets(debug) ? elf_file_offset_to_address(debug, offset, address)
                                : lay_out_again(debug, offset, address);
}
