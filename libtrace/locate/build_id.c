#include "libtrace/locate/build_id.h"

#include <elf.h>

#include "libtrace/base/cursor.h"
#include "libtrace/base/file.h"
#include "libtrace/base/text.h"

struct build_id build_id_key(const char *id) {
    struct build_id key = {0};
    memset(key.hex, '0', RECORDED_ID_DIGITS);
    memcpy(key.hex, id, strnlen(id, RECORDED_ID_DIGITS));
    return key;
}

bool build_id_matches(const char *recorded, const char *of_file) {
    if (!*of_file)
        return false;
    return strcmp(recorded, of_file) == 0 || strcmp(recorded, build_id_key(of_file).hex) == 0;
}

struct spellings build_id_spellings(const char *recorded) {
    static const size_t short_lengths[] = {16, 32}; // xxHash; MD5 and UUIDs
    struct spellings spellings = {0};
    size_t length = strspn(recorded, "0123456789abcdef");
    if (recorded[length] || length < 4 || length > MAX_ID_DIGITS || length % 2)
        return spellings;
    for (size_t i = 0; i < LENGTH(short_lengths) && length == RECORDED_ID_DIGITS; i++) {
        size_t kept = short_lengths[i];
        if (strspn(recorded + kept, "0") == length - kept) {
            memcpy(spellings.items[spellings.count++].hex, recorded, kept);
            break;
        }
    }
    memcpy(spellings.items[spellings.count++].hex, recorded, length);
    return spellings;
}

struct build_id build_id_from_bytes(const void *bytes, size_t size) {
    struct build_id id = {0};
    AUTO_ARRAY struct buffer hex = {0};
    if (size > MAX_ID_DIGITS / 2)
        return id;
    text_add_hex(&hex, bytes, size);
    memcpy(id.hex, buffer_text(&hex), 2 * size);
    return id;
}

static struct cursor take_padded(struct cursor *notes, uint32_t size) {
    struct cursor field = cursor_split(notes, size, 1);
    cursor_take(notes, -size & 3);
    return field;
}

struct build_id build_id_from_notes(const char *path) {
    AUTO_ARRAY struct buffer content = {0};
    if (!file_read(path, &content))
        return (struct build_id){0};
    for (struct cursor notes = cursor_over(content.items, content.count); notes.left;) {
        uint32_t name_size = cursor_u32(&notes);
        uint32_t size = cursor_u32(&notes);
        uint32_t type = cursor_u32(&notes);
        struct cursor name = take_padded(&notes, name_size);
        struct cursor bytes = take_padded(&notes, size);
        if (type == NT_GNU_BUILD_ID && strcmp(cursor_string(&name), "GNU") == 0)
            return build_id_from_bytes(bytes.at, bytes.left);
    }
    return (struct build_id){0};
}
