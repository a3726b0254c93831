#include "libtrace/unwind/landmarks.h"

bool landmark_follows_call(const struct abi *abi, const struct elf_file *file, uint64_t address) {
    for (size_t size = 2; size <= abi->longest_call; size++) {
        struct cursor code = cursor_range(elf_file_bytes_at(file, address - size), 0, size);
        struct instruction instruction;
        if (abi->decode(code, &instruction) && instruction.size == size &&
            instruction.flow == FLOW_CALL)
            return true;
    }
    return false;
}

static bool is_at(const struct elf_file *file, uint64_t address, struct code_pattern pattern) {
    struct cursor code = elf_file_bytes_at(file, address);
    return code.left >= pattern.size && memcmp(code.at, pattern.bytes, pattern.size) == 0;
}

bool landmark_is_sigreturn(const struct abi *abi, const struct elf_file *file, uint64_t address) {
    for (size_t into = 0; into <= abi->sigreturn.size; into++)
        if (is_at(file, address - into, abi->sigreturn))
            return true;
    return false;
}

bool landmark_is_after_clone(const struct abi *abi, const struct elf_file *file, uint64_t address) {
    for (size_t i = 0; i < LENGTH(abi->clones); i++)
        if (is_at(file, address - abi->clone_returns_at, abi->clones[i]))
            return true;
    return false;
}

static bool needs_libraries(const struct elf_file *file, const GElf_Phdr *dynamic) {
    struct cursor entries = cursor_range(file->bytes, dynamic->p_offset, dynamic->p_filesz);
    for (uint64_t tag; (tag = cursor_u64(&entries)) != DT_NULL; cursor_u64(&entries))
        if (tag == DT_NEEDED)
            return true;
    return false;
}

bool landmark_has_entry(const struct elf_file *file) {
    bool is_library = false;
    ARRAY_EACH(segment, &file->segments) {
        if (segment->p_type == PT_INTERP)
            return true;
        is_library |= segment->p_type == PT_DYNAMIC && needs_libraries(file, segment);
    }
    return file->header.e_entry && !is_library;
}

struct cursor landmark_stub_at(const struct elf_file *file, uint64_t address, uint64_t *start) {
    const uint64_t plt_entry_size = 16;
    ARRAY_EACH(section, &file->sections) {
        uint64_t into = address - section->header.sh_addr, size = section->header.sh_size;
        if (!(section->header.sh_flags & SHF_EXECINSTR) || into >= size)
            continue;
        *start = section->header.sh_addr;
        if (strncmp(section->name, ".plt", 4) == 0 || strcmp(section->name, ".iplt") == 0) {
            uint64_t skipped = into - into % plt_entry_size;
            *start += skipped;
            size = size - skipped < plt_entry_size ? size - skipped : plt_entry_size;
        } else if (strcmp(section->name, ".init") != 0 && strcmp(section->name, ".fini") != 0) {
            break;
        }
        return cursor_range(elf_file_bytes_at(file, *start), 0, size);
    }
    return cursor_over(NULL, 0);
}
