#include "libtrace/source/source_digests.h"

#include <dwarf.h>

#include "libtrace/base/padding.h"
#include "libtrace/symbolize/line_table.h"

// From libiberty, which does not install its md5.h.
void *md5_buffer(const char *buffer, size_t size, void *digest);

ASSERT_NO_PADDING
struct pair {
    uint32_t path;
    uint8_t digest[DIGEST_SIZE];
};
END_NO_PADDING

typedef ARRAY(const uint8_t *) digest_list; // by file number; NULL for a file without one

static void skip_field(struct cursor *header, uint64_t form, size_t offset_size) {
    static const uint8_t sizes[] = {[DW_FORM_data1] = 1,
                                    [DW_FORM_data2] = 2,
                                    [DW_FORM_data4] = 4,
                                    [DW_FORM_data8] = 8,
                                    [DW_FORM_data16] = 16};
    if (form == DW_FORM_string)
        cursor_string(header);
    else if (form == DW_FORM_udata)
        cursor_varint(header);
    else if (form == DW_FORM_block)
        cursor_take(header, cursor_varint(header));
    else // what remains refers to a string, or is refused by line_table_init
        cursor_take(header, form < LENGTH(sizes) && sizes[form] ? sizes[form] : offset_size);
}

// Steps over the directories or the files. Returns whether any has a digest.
static bool read_list(struct cursor *header, size_t offset_size, digest_list *digests) {
    uint8_t field_count = cursor_u8(header);
    struct cursor layout = *header;
    for (unsigned i = 0; i < 2U * field_count; i++)
        cursor_varint(header);
    digests->count = 0;
    uint64_t count = cursor_varint(header);
    for (uint64_t entry = 0; entry < count && field_count && !header->overrun; entry++) {
        struct cursor fields = layout;
        for (unsigned i = 0; i < field_count; i++) {
            uint64_t meaning = cursor_varint(&fields), form = cursor_varint(&fields);
            if (meaning == DW_LNCT_MD5 && form == DW_FORM_data16)
                *array_at(digests, entry) = cursor_take(header, DIGEST_SIZE);
            else
                skip_field(header, form, offset_size);
        }
    }
    return digests->count && !header->overrun;
}

// Steps over one line table.
static bool read_table(struct cursor *section, digest_list *digests) {
    uint64_t size = cursor_u32(section);
    size_t offset_size = size == UINT32_MAX ? 8 : 4;
    struct cursor table = cursor_split(section, offset_size == 8 ? cursor_u64(section) : size, 1);
    if (cursor_u16(&table) != 5)
        return false;
    cursor_take(&table, 2 + offset_size + 5); // up to the count of standard opcodes
    cursor_take(&table, cursor_u8(&table) - 1U);
    read_list(&table, offset_size, digests);
    return read_list(&table, offset_size, digests);
}

static void add_files(struct source_digests *digests, const struct line_table *table,
                      const digest_list *listed) {
    static const uint8_t unset[DIGEST_SIZE]; // what gas writes for a file that it has none for
    AUTO_ARRAY struct buffer path = {0};
    for (size_t file = 0; file < listed->count; file++) {
        if (!listed->items[file] || memcmp(listed->items[file], unset, DIGEST_SIZE) == 0)
            continue;
        path.count = 0;
        line_table_add_path(table, file, &path);
        struct pair pair = {.path = interner_add(&digests->paths, buffer_text(&path), path.count)};
        memcpy(pair.digest, listed->items[file], DIGEST_SIZE);
        interner_add(&digests->pairs, &pair, sizeof pair);
    }
}

// gcc writes no digests, so the strings are inflated only once there is one.
void source_digests_load(struct source_digests *digests, const struct binary *binary) {
    if (!binary->debug)
        return;
    struct debug_sections lines, strings = {0}, alternate = {0};
    debug_sections_init(&lines, binary->debug, 1 << DEBUG_LINE, NULL);
    AUTO_ARRAY digest_list listed = {0};
    for (struct cursor rest = lines.bytes[DEBUG_LINE]; rest.left;) {
        size_t offset = lines.bytes[DEBUG_LINE].left - rest.left;
        if (!read_table(&rest, &listed))
            continue;
        if (!strings.bytes[DEBUG_LINE].left) {
            debug_sections_init(&strings, binary->debug, 1 << DEBUG_STR | 1 << DEBUG_LINE_STR,
                                NULL);
            strings.bytes[DEBUG_LINE] = lines.bytes[DEBUG_LINE];
            if (binary->alternate)
                debug_sections_init(&alternate, binary->alternate, 1 << DEBUG_STR, NULL);
        }
        struct line_table table;
        if (line_table_init(&table, &strings, &alternate, offset, NULL))
            add_files(digests, &table, &listed);
        line_table_deinit(&table);
    }
    debug_sections_deinit(&lines);
    debug_sections_deinit(&strings);
    debug_sections_deinit(&alternate);
}

void source_digests_deinit(struct source_digests *digests) {
    interner_deinit(&digests->paths);
    interner_deinit(&digests->pairs);
}

enum digest_verdict source_digests_check(const struct source_digests *digests, const char *path,
                                         const void *content, size_t size) {
    struct pair pair = {.path = interner_find(&digests->paths, path, strlen(path))};
    if (!pair.path)
        return DIGEST_UNKNOWN;
    md5_buffer(content, size, pair.digest);
    return interner_find(&digests->pairs, &pair, sizeof pair) ? DIGEST_EQUAL : DIGEST_DIFFERENT;
}
