#include "libtrace/locate/candidate.h"

#include <errno.h>
#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "libtrace/base/file.h"
#include "libtrace/base/text.h"
#include "libtrace/locate/build_id.h"

enum { FIRST_UNPACKED_SIZE = 1 << 22, MAX_UNPACKED_SIZE = 1 << 30 };

enum unpacked { UNPACKED, NEEDS_ROOM, DAMAGED };

// Each fills `out` up to its capacity.
static enum unpacked unpack_xz(const struct buffer *in, struct buffer *out) {
    uint64_t memory = MAX_UNPACKED_SIZE;
    size_t read = 0;
    lzma_ret result =
        lzma_stream_buffer_decode(&memory, 0, NULL, (const uint8_t *)in->items, &read, in->count,
                                  (uint8_t *)out->items, &out->count, out->capacity);
    return result == LZMA_OK ? UNPACKED : result == LZMA_BUF_ERROR ? NEEDS_ROOM : DAMAGED;
}

static enum unpacked unpack_zstd(const struct buffer *in, struct buffer *out) {
    size_t size = ZSTD_decompress(out->items, out->capacity, in->items, in->count);
    if (ZSTD_isError(size))
        return ZSTD_getErrorCode(size) == ZSTD_error_dstSize_tooSmall ? NEEDS_ROOM : DAMAGED;
    out->count = size;
    return UNPACKED;
}

static enum unpacked unpack_gzip(const struct buffer *in, struct buffer *out) {
    struct libdeflate_decompressor *state = allocated(libdeflate_alloc_decompressor());
    enum libdeflate_result result = libdeflate_gzip_decompress(
        state, in->items, in->count, out->items, out->capacity, &out->count);
    libdeflate_free_decompressor(state);
    if (result == LIBDEFLATE_SUCCESS)
        return UNPACKED;
    return result == LIBDEFLATE_INSUFFICIENT_SPACE ? NEEDS_ROOM : DAMAGED;
}

static const struct packing {
    const char *ending;
    enum unpacked (*unpack)(const struct buffer *in, struct buffer *out);
} packings[] = {{".ko.xz", unpack_xz}, {".ko.zst", unpack_zstd}, {".ko.gz", unpack_gzip}};

static const struct packing *packing_of(const char *name) {
    for (size_t i = 0; i < LENGTH(packings); i++)
        if (text_ends_with(name, packings[i].ending))
            return &packings[i];
    return NULL;
}

size_t candidate_unpacked_length(const char *name) {
    return packing_of(name) ? (size_t)(strrchr(name, '.') - name) : strlen(name);
}

static struct elf_file *open_packed(const char *path, const struct packing *packing,
                                    struct error *error) {
    AUTO_ARRAY struct buffer in = {0};
    if (!file_read(path, &in)) {
        error_set(error, "%s", strerror(errno));
        return NULL;
    }
    enum unpacked result = NEEDS_ROOM;
    for (size_t room = FIRST_UNPACKED_SIZE; result == NEEDS_ROOM && room <= MAX_UNPACKED_SIZE;
         room *= 4) {
        struct buffer out = {.items = allocate_zeroed(1, room), .capacity = room};
        result = packing->unpack(&in, &out);
        if (result == UNPACKED)
            return elf_file_from_memory(path, out.items, out.count, error);
        free(out.items);
    }
    error_set(error, result == DAMAGED ? "cannot be decompressed" : "over 1 GiB when decompressed");
    return NULL;
}

static bool is_cut_short(const struct elf_file *file) {
    const GElf_Ehdr *header = &file->header;
    uint64_t table_size = (uint64_t)header->e_shnum * header->e_shentsize;
    return cursor_range(file->bytes, header->e_shoff, table_size).overrun;
}

struct elf_file *candidate_open(const char *path, enum reason *outcome, struct error *error) {
    struct elf_file *file = elf_file_open(path, outcome, error);
    const struct packing *packing = packing_of(path);
    if (*outcome == REASON_NOT_ELF && packing)
        file = open_packed(path, packing, error);
    if (!file)
        return NULL;
    *outcome = REASON_FOUND;
    if (!is_cut_short(file))
        return file;
    *outcome = REASON_NOT_ELF;
    error_set(error, "cut short");
    elf_file_close(file);
    return NULL;
}

static unsigned section_content(const struct elf_section *section) {
    static const struct {
        const char *name;
        enum content content;
    } known[] = {
        {".symtab", HAS_SYMTAB},           {".gnu_debugdata", HAS_MINI_SYMTAB},
        {".debug_info", HAS_DWARF},        {".zdebug_info", HAS_DWARF},
        {".debug_str", HAS_DWARF_STRINGS}, {".zdebug_str", HAS_DWARF_STRINGS},
        {".debug_frame", HAS_DEBUG_FRAME}, {".zdebug_frame", HAS_DEBUG_FRAME},
        {".eh_frame", HAS_EH_FRAME},
    };
    if (section->header.sh_flags & SHF_EXECINSTR)
        return HAS_CODE;
    for (size_t i = 0; i < LENGTH(known); i++)
        if (strcmp(section->name, known[i].name) == 0)
            return known[i].content;
    return 0;
}

unsigned candidate_content(const struct elf_file *file) {
    unsigned content = 0;
    if (!file)
        return content;
    ARRAY_EACH(section, &file->sections)
        if (elf_file_section_bytes(file, section).left)
            content |= section_content(section);
    if (file->sections.count > 1)
        return content;
    ARRAY_EACH(segment, &file->segments) {
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
            content |= HAS_CODE;
        if (segment->p_type == PT_GNU_EH_FRAME)
            content |= HAS_EH_FRAME;
    }
    return content;
}

void candidate_describe(const struct elf_file *file, struct error *detail) {
    static const struct {
        unsigned content;
        const char *word;
    } words[] = {
        {HAS_CODE, "code"},
        {HAS_SYMTAB, "symbols"},
        {HAS_MINI_SYMTAB, "MiniDebugInfo"},
        {HAS_DWARF, "lines"},
        {HAS_EH_FRAME | HAS_DEBUG_FRAME, "unwind info"},
    };
    AUTO_ARRAY struct buffer text = {0};
    unsigned content = candidate_content(file);
    for (size_t i = 0; i < LENGTH(words); i++)
        if (content & words[i].content)
            buffer_format(&text, "%s%s", text.count ? ", " : "", words[i].word);
    error_set(detail, "%s", buffer_text(&text));
}

bool candidate_has_build_id(const struct elf_file *file, const char *id, struct error *detail) {
    return build_id_matches(id, file->build_id) ||
           error_set(detail, "%s", *file->build_id ? file->build_id : "no build ID");
}

// strip rewrites the headers, which lie at the start of the first segment.
static bool holds_loaded_bytes_of(const struct elf_file *file, const struct elf_file *other) {
    uint64_t headers = other->header.e_ehsize + other->segments.count * other->header.e_phentsize;
    ARRAY_EACH(segment, &other->segments) {
        uint64_t skipped = segment->p_offset ? 0 : headers;
        if (segment->p_type != PT_LOAD || segment->p_filesz <= skipped)
            continue;
        uint64_t size = segment->p_filesz - skipped;
        struct cursor theirs = cursor_range(other->bytes, segment->p_offset + skipped, size);
        struct cursor ours = elf_file_bytes_at(file, segment->p_vaddr + skipped);
        if (!theirs.at || theirs.left != size || ours.left < size ||
            memcmp(ours.at, theirs.at, size) != 0)
            return false;
    }
    return true;
}

uint64_t candidate_code_size(const struct elf_file *file) {
    uint64_t size = 0;
    ARRAY_EACH(segment, &file->segments)
        size += segment->p_type == PT_LOAD && segment->p_flags & PF_X ? segment->p_filesz : 0;
    return size;
}

bool candidate_is_twin(const struct elf_file *file, const struct elf_file *other) {
    return candidate_code_size(other) && candidate_code_size(file) == candidate_code_size(other) &&
           holds_loaded_bytes_of(file, other);
}
