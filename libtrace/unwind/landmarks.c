#include "libtrace/unwind/landmarks.h"

#include "libtrace/base/text.h"

bool landmark_follows_call(const struct abi *abi, const struct elf_file *file, uint64_t address) {
    for (const uint8_t *each = abi->call_sizes; *each; each++) {
        size_t size = *each;
        struct cursor code = cursor_range(elf_file_bytes_at(file, address - size), 0, size);
        struct instruction instruction;
        if (abi->decode(code, &instruction) && instruction.size == size &&
            instruction.flow == FLOW_CALL)
            return true;
    }
    return false;
}

// A PLT entry does so at once, and does not count.
static bool jumps_through_pointer(const struct abi *abi, struct cursor code) {
    enum { PLT_INSTRUCTIONS = 2, MOST_INSTRUCTIONS = 1000 };
    struct instruction instruction;
    for (int i = 0; i < MOST_INSTRUCTIONS && abi->decode(code, &instruction); i++) {
        if (instruction.flow == FLOW_INDIRECT_JUMP || instruction.flow == FLOW_RETURN)
            return instruction.flow == FLOW_INDIRECT_JUMP && i >= PLT_INSTRUCTIONS;
        cursor_take(&code, instruction.size);
    }
    return false;
}

bool landmark_follows_indirect_call(const struct abi *abi, const struct elf_file *file,
                                    uint64_t address) {
    enum { DIRECT_CALL_SIZE = 5, DIRECT_CALL = 0xe8 };
    struct cursor code = elf_file_bytes_at(file, address - DIRECT_CALL_SIZE);
    int32_t distance;
    if (code.left < DIRECT_CALL_SIZE || *code.at != DIRECT_CALL)
        return landmark_follows_call(abi, file, address);
    memcpy(&distance, code.at + 1, sizeof distance);
    return jumps_through_pointer(abi, elf_file_bytes_at(file, address + (uint64_t)distance));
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

bool landmark_is_context_start(const struct abi *abi, const struct elf_file *file,
                               uint64_t address) {
    for (size_t i = 0; i < LENGTH(abi->context_starts); i++)
        if (abi->context_starts[i].size && is_at(file, address, abi->context_starts[i]))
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

static size_t size_through_first_jump(const struct abi *abi, struct cursor code) {
    size_t size = code.left;
    struct instruction instruction = {0};
    while (instruction.flow == FLOW_NEXT && abi->decode(code, &instruction))
        cursor_take(&code, instruction.size);
    return size - code.left;
}

// A PLT is a header, which calls the dynamic loader, and then entries.
static struct routine plt_stub_at(const struct abi *abi, struct routine plt, uint64_t into) {
    const uint64_t entry_size = 16;
    size_t header_size = size_through_first_jump(abi, plt.code);
    if (into < header_size) {
        // A header that starts by pushing a word from memory was given its index on the stack.
        bool has_index = abi->link_register == NO_REGISTER && header_size >= 2 &&
                         memcmp(plt.code.at, "\xff\x35", 2) == 0;
        return (struct routine){plt.start, cursor_range(plt.code, 0, header_size),
                                has_index ? WORD_SIZE : 0, NULL};
    }
    uint64_t skipped = into - into % entry_size;
    cursor_take(&plt.code, skipped);
    if (plt.code.left > entry_size)
        plt.code.left = entry_size;
    return (struct routine){.start = plt.start + skipped, .code = plt.code};
}

static struct routine part_of(struct routine plt, uint64_t start, uint64_t size, int32_t pushed) {
    return (struct routine){plt.start + start, cursor_range(plt.code, start, size), pushed, NULL};
}

// With lld's -z retpolineplt, each entry calls a thunk in the header, which swaps its own return
// address for the target. A lazy entry has a second half, which pushes its index.
static struct routine retpoline_stub_at(struct routine plt, bool is_lazy, uint64_t into) {
    enum { UNIT = 16, LAZY_ENTRY = 32, LAZY_HALF = 17 };
    uint64_t thunk = is_lazy ? 2 * UNIT : UNIT, entries = thunk + UNIT;
    if (into < thunk)
        return part_of(plt, 0, thunk, is_lazy ? WORD_SIZE : 0);
    if (into < entries)
        return part_of(plt, thunk, UNIT, WORD_SIZE);
    uint64_t size = is_lazy ? LAZY_ENTRY : UNIT, within = (into - entries) % size;
    return within < LAZY_HALF ? part_of(plt, into - within, size, 0)
                              : part_of(plt, into - within + LAZY_HALF, size - LAZY_HALF, 0);
}

static bool has_at(struct cursor code, uint64_t offset, const char *bytes) {
    code = cursor_range(code, offset, strlen(bytes));
    return code.left && memcmp(code.at, bytes, code.left) == 0;
}

struct routine landmark_stub_at(const struct abi *abi, const struct elf_file *file,
                                uint64_t address) {
    ARRAY_EACH(section, &file->sections) {
        uint64_t into = address - section->header.sh_addr;
        if (!(section->header.sh_flags & SHF_EXECINSTR) || into >= section->header.sh_size)
            continue;
        struct routine whole = {.start = section->header.sh_addr,
                                .code = elf_file_section_bytes(file, section)};
        static const char trap[] = "\xf3\x90\x0f\xae\xe8"; // pause; lfence, after the header's call
        bool is_lazy = has_at(whole.code, 18, trap);
        if (strcmp(section->name, ".plt") == 0 && (is_lazy || has_at(whole.code, 5, trap)))
            return retpoline_stub_at(whole, is_lazy, into);
        if (text_starts_with(section->name, ".plt") || strcmp(section->name, ".iplt") == 0)
            return plt_stub_at(abi, whole, into);
        if (strcmp(section->name, ".init") == 0 || strcmp(section->name, ".fini") == 0)
            return whole;
    }
    return (struct routine){0};
}
