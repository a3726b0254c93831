#include "libtrace/locate/binary.h"

// Linkers put each segment at the first offset that agrees with its address modulo the alignment.
// So we can work the offsets out again, up to the first writable segment (which may be smaller in
// the file than in memory) or the first gap that alignment does not explain.
static bool lay_out_again(const struct elf_file *debug, const GElf_Phdr *wanted, uint64_t *offset) {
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
        *offset = file_end + padding;
        if (segment == wanted)
            return true;
        file_end = *offset + segment->p_memsz;
        previous = segment;
    }
    return false;
}

static bool is_code(const GElf_Phdr *segment) {
    return segment->p_type == PT_LOAD && (segment->p_flags & PF_X);
}

// eu-strip copies the program headers into a debug file as they were; objcopy empties them.
static bool original_offset(const struct elf_file *debug, const GElf_Phdr *segment,
                            uint64_t *offset) {
    *offset = segment->p_offset;
    return segment->p_filesz == segment->p_memsz || lay_out_again(debug, segment, offset);
}

// patchelf moves the code of a program that is not position-independent to another offset, and
// keeps its build ID. Such a program ran at the linker's addresses, whichever copy is at hand.
static bool ran_at_linked_address(const struct elf_file *file, uint64_t address) {
    ARRAY_EACH(segment, &file->segments)
        if (is_code(segment) && address - segment->p_vaddr < segment->p_memsz)
            return file->header.e_type == ET_EXEC;
    return false;
}

bool binary_offset_to_address(const struct binary *binary, uint64_t fixed_bias, uint64_t offset,
                              uint64_t *address) {
    const struct elf_file *debug = binary->debug ?: binary->symbols;
    if (!binary->code && !debug)
        return false;
    if (fixed_bias && ran_at_linked_address(binary->code ?: debug, offset + fixed_bias)) {
        *address = offset + fixed_bias;
        return true;
    }
    if (binary->code)
        return elf_file_offset_to_address(binary->code, offset, address);
    ARRAY_EACH(segment, &debug->segments) {
        uint64_t start;
        if (is_code(segment) && original_offset(debug, segment, &start) &&
            offset - start < segment->p_memsz) {
            *address = offset - start + segment->p_vaddr;
            return true;
        }
    }
    return false;
}

bool binary_knows_layout(const struct binary *binary) {
    const struct elf_file *debug = binary->debug ?: binary->symbols;
    if (binary->code || !debug)
        return binary->code;
    ARRAY_EACH(segment, &debug->segments) {
        uint64_t start;
        if (is_code(segment) && !original_offset(debug, segment, &start))
            return false;
    }
    return true;
}
