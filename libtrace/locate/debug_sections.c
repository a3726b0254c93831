#include "libtrace/locate/debug_sections.h"

#include <libdeflate.h>
#include <stdio.h>
#include <sys/mman.h>
#include <zstd.h>

#include "libtrace/base/text.h"
#include "libtrace/locate/relocate.h"

enum {
    COMPRESSED_ZSTD = 2, // ELFCOMPRESS_ZSTD, which glibc has from 2.37
    MAX_RATIO = 1032,    // the most that deflate can reach, and far more than DWARF gives zstd
    HUGE_PAGE_SIZE = 2 << 20,
    NAME_SIZE = 32,
};

static const char *const section_names[DEBUG_SECTION_COUNT] = {
    "info", "abbrev", "str",      "str_offsets", "line",     "line_str",
    "addr", "ranges", "rnglists", "types",       "cu_index", "frame",
};

struct loading {
    struct task task;
    const struct elf_file *file;
    const struct elf_section *section;
    struct cursor bytes;
    void *copy;
    uint32_t method; // of compression, or 0
    uint64_t size;   // when inflated
    bool failed;
};

// Page faults would take as long as inflating. The NUL ends any string that runs to the end.
static uint8_t *allocate_section(size_t size) {
    void *memory;
    bool huge = size >= HUGE_PAGE_SIZE;
    if (posix_memalign(&memory, huge ? HUGE_PAGE_SIZE : sizeof(void *), size + 1) != 0)
        return NULL;
    if (huge)
        madvise(memory, size, MADV_HUGEPAGE);
    ((uint8_t *)memory)[size] = 0;
    return memory;
}

static bool make_room(struct loading *loading, uint32_t method, uint64_t size) {
    if (loading->bytes.overrun || !method || size / MAX_RATIO > loading->bytes.left)
        return false;
    loading->method = method;
    loading->size = size;
    return (loading->copy = allocate_section(size));
}

// The kernel clears each new page, which another thread can see to while this one inflates.
static void touch_pages(void *argument) {
    const struct loading *loading = argument;
    enum { POPULATE_WRITE = 23 }; // from Linux 5.14
    for (size_t at = 0; at + HUGE_PAGE_SIZE <= loading->size; at += HUGE_PAGE_SIZE)
        madvise((char *)loading->copy + at, HUGE_PAGE_SIZE, POPULATE_WRITE);
}

static bool inflate(struct loading *loading) {
    struct cursor packed = loading->bytes;
    uint32_t method = loading->method;
    uint64_t size = loading->size;
    loading->bytes = cursor_over(loading->copy, size);
    if (method == COMPRESSED_ZSTD)
        return ZSTD_decompress(loading->copy, size, packed.at, packed.left) == size;
    if (method != ELFCOMPRESS_ZLIB)
        return false;
    struct libdeflate_decompressor *inflater = allocated(libdeflate_alloc_decompressor());
    enum libdeflate_result result =
        libdeflate_zlib_decompress(inflater, packed.at, packed.left, loading->copy, size, NULL);
    libdeflate_free_decompressor(inflater);
    return result == LIBDEFLATE_SUCCESS;
}

static bool prepare(struct loading *loading) {
    struct cursor *bytes = &loading->bytes;
    *bytes = elf_file_section_bytes(loading->file, loading->section);
    if (loading->file->header.e_ident[EI_DATA] != ELFDATA2LSB)
        return false;
    if (loading->section->header.sh_flags & SHF_COMPRESSED) {
        size_t word = loading->file->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
        uint32_t method = (uint32_t)cursor_number(bytes, word);
        uint64_t size = cursor_number(bytes, word);
        cursor_take(bytes, word);
        return make_room(loading, method, size);
    }
    if (text_starts_with(loading->section->name, ".zdebug")) {
        cursor_take(bytes, strlen("ZLIB"));
        return make_room(loading, ELFCOMPRESS_ZLIB, __builtin_bswap64(cursor_u64(bytes)));
    }
    return !bytes->overrun;
}

static bool relocate(struct loading *loading) {
    const struct elf_section *relocations = relocations_of(loading->file, loading->section);
    size_t size = loading->bytes.left;
    if (!relocations || !size || !loading->bytes.at)
        return true;
    if (!loading->copy) {
        loading->copy = memcpy(allocated(allocate_section(size)), loading->bytes.at, size);
        loading->bytes.at = loading->copy;
    }
    return relocations_apply(loading->file, relocations, loading->copy, size);
}

static void load(void *argument) {
    struct loading *loading = argument;
    loading->failed =
        loading->failed || (loading->method && !inflate(loading)) || !relocate(loading);
}

static void format_name(char *name, const char *prefix, enum debug_section which, bool split) {
    snprintf(name, NAME_SIZE, "%s%s%s", prefix, section_names[which],
             split && which != DEBUG_CU_INDEX ? ".dwo" : "");
}

// In an object file, type units have sections of the same name, which come first.
static const struct elf_section *find(const struct elf_file *file, enum debug_section which,
                                      bool split) {
    char plain[NAME_SIZE], packed[NAME_SIZE];
    format_name(plain, ".debug_", which, split);
    format_name(packed, ".zdebug_", which, split);
    const struct elf_section *found = NULL;
    ARRAY_EACH(section, &file->sections)
        if (section->header.sh_type != SHT_NOBITS && !(section->header.sh_flags & SHF_GROUP) &&
            (strcmp(section->name, plain) == 0 || strcmp(section->name, packed) == 0))
            found = section;
    return found;
}

// libdw 0.188 trusts the last string to end.
static void drop_unended_string(struct cursor *strings) {
    while (strings->left && strings->at[strings->left - 1])
        strings->left--;
}

void debug_sections_init(struct debug_sections *sections, const struct elf_file *file,
                         unsigned wanted, struct pool *pool) {
    *sections =
        (struct debug_sections){.machine = file->header.e_machine, .split = wanted & DEBUG_SPLIT};
    struct loading loadings[DEBUG_SECTION_COUNT] = {0};
    struct task touching = {.run = touch_pages, .argument = &loadings[DEBUG_INFO], .is_leaf = true};
    for (unsigned i = 0; i < DEBUG_SECTION_COUNT; i++) {
        struct loading *loading = &loadings[i];
        *loading = (struct loading){.task = {.run = load, .argument = loading, .is_leaf = true},
                                    .file = file};
        loading->section = wanted >> i & 1 ? find(file, i, sections->split) : NULL;
        loading->failed = loading->section && !prepare(loading);
        // This thread starts on .debug_info, which is larger than the rest together.
        if (pool && loading->section && (i != DEBUG_INFO || loading->size >= HUGE_PAGE_SIZE))
            pool_submit(pool, i == DEBUG_INFO ? &touching : &loading->task);
    }
    for (unsigned i = 0; i < DEBUG_SECTION_COUNT; i++) {
        struct loading *loading = &loadings[i];
        if (!loading->section)
            continue;
        if (pool)
            pool_await(pool, &loading->task);
        else
            load(loading);
        sections->copies[i] = loading->copy;
        sections->damaged |= loading->failed;
        if (!loading->failed)
            sections->bytes[i] = loading->bytes;
    }
    if (pool)
        pool_cancel(pool, &touching);
    drop_unended_string(&sections->bytes[DEBUG_STR]);
    drop_unended_string(&sections->bytes[DEBUG_LINE_STR]);
}

void debug_sections_deinit(struct debug_sections *sections) {
    for (unsigned i = 0; i < DEBUG_SECTION_COUNT; i++)
        free(sections->copies[i]);
}

// An ELF file of headers alone. Section 1 holds the names, and ours follow.
enum { FIRST_SECTION = 2 };

struct headers {
    Elf64_Ehdr file;
    Elf64_Shdr sections[FIRST_SECTION + DEBUG_SECTION_COUNT];
    char names[1 + DEBUG_SECTION_COUNT][NAME_SIZE];
};

static struct headers *make_headers(const struct debug_sections *sections) {
    struct headers *headers = NEW(struct headers);
    headers->file = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_machine = sections->machine,
        .e_version = EV_CURRENT,
        .e_shoff = offsetof(struct headers, sections),
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = LENGTH(headers->sections),
        .e_shstrndx = 1,
    };
    headers->sections[1] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                        .sh_offset = offsetof(struct headers, names),
                                        .sh_size = sizeof headers->names};
    for (unsigned i = 0; i < DEBUG_SECTION_COUNT; i++) {
        if (!sections->bytes[i].left || i == DEBUG_CU_INDEX)
            continue;
        format_name(headers->names[1 + i], ".debug_", i, sections->split);
        headers->sections[FIRST_SECTION + i] =
            (Elf64_Shdr){.sh_name = (1 + i) * NAME_SIZE, .sh_type = SHT_PROGBITS, .sh_size = 1};
    }
    return headers;
}

static void point_at(Elf_Data *data, struct cursor bytes) {
    if (data) {
        data->d_buf = (void *)bytes.at;
        data->d_size = bytes.left;
    }
}

struct debug_handle debug_handle_open(const struct debug_sections *sections) {
    struct debug_handle handle = {.headers = make_headers(sections)};
    handle.elf = allocated(elf_memory(handle.headers, sizeof(struct headers)));
    for (unsigned i = 0; i < DEBUG_SECTION_COUNT; i++) {
        // Versions of libdw differ in which of the two they ask for.
        Elf_Scn *section = elf_getscn(handle.elf, FIRST_SECTION + i);
        if (sections->bytes[i].left) {
            point_at(elf_getdata(section, NULL), sections->bytes[i]);
            point_at(elf_rawdata(section, NULL), sections->bytes[i]);
        }
    }
    handle.dwarf = dwarf_begin_elf(handle.elf, DWARF_C_READ, NULL);
    if (handle.dwarf)
        dwarf_new_oom_handler(handle.dwarf, (Dwarf_OOM)out_of_memory);
    return handle;
}

void debug_handle_close(struct debug_handle *handle) {
    dwarf_end(handle->dwarf);
    elf_end(handle->elf);
    free(handle->headers);
}
