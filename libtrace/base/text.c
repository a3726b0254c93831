#include "libtrace/base/text.h"

// The code of the UTF-8 character of that length.
static uint32_t code_of(const unsigned char *at, size_t size) {
    uint32_t code = size == 1 ? at[0] : at[0] & (0x7fU >> size);
    for (size_t i = 1; i < size; i++)
        code = code << 6 | (at[i] & 0x3fU);
    return code;
}

// The length of the UTF-8 character at `at`, or 0. The C library's decoders depend on the locale.
static size_t character_size(const unsigned char *at, size_t left) {
    if (at[0] < 0x80)
        return 1;
    size_t size = at[0] > 0xf4 ? 0 : at[0] >= 0xf0 ? 4 : at[0] >= 0xe0 ? 3 : at[0] >= 0xc2 ? 2 : 0;
    if (!size || size > left)
        return 0;
    for (size_t i = 1; i < size; i++)
        if ((at[i] & 0xc0) != 0x80)
            return 0;
    uint32_t code = code_of(at, size);
    static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < smallest[size] || code > 0x10ffff || surrogate ? 0 : size;
}

static bool is_control(uint32_t code) {
    return code < ' ' || (code >= 0x7f && code < 0xa0);
}

// The marks, overrides and isolates of bidirectional text, the separators of lines and paragraphs,
// and the byte-order mark, which readers drop.
static bool rearranges_text(uint32_t code) {
    return code == 0xfeff || code == 0x61c || code == 0x200e || code == 0x200f ||
           (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

bool text_has_controls(const char *text) {
    const unsigned char *at = (const unsigned char *)text;
    for (size_t left = strlen(text), size; left; at += size, left -= size)
        if (!(size = character_size(at, left)) || is_control(code_of(at, size)))
            return true;
    return false;
}

void text_add_json_escaped(struct buffer *out, const char *bytes, size_t size) {
    const unsigned char *at = (const unsigned char *)bytes, *end = at + size, *plain = at;
    while (at < end) {
        size_t length = *at < 0x7f ? 1 : character_size(at, (size_t)(end - at)) ?: 1;
        uint32_t code = code_of(at, length);
        if (code >= 0x7f && (is_control(code) || rearranges_text(code))) {
            buffer_add(out, plain, (size_t)(at - plain));
            buffer_format(out, "\\u%04X", code);
            plain = at + length;
        }
        at += length;
    }
    buffer_add(out, plain, (size_t)(end - plain));
}

void text_add_utf8(struct buffer *out, const char *bytes, size_t size) {
    for (size_t at = 0; at < size;) {
        size_t length = character_size((const unsigned char *)bytes + at, size - at);
        if (length)
            buffer_add(out, bytes + at, length);
        else
            buffer_add_text(out, "\xef\xbf\xbd");
        at += length ? length : 1;
    }
}

void text_add_printable(struct buffer *out, const char *text) {
    const unsigned char *at = (const unsigned char *)text;
    for (const unsigned char *end = at + strlen(text); at < end;) {
        const unsigned char *plain = at;
        while (*at >= ' ' && *at < 0x7f)
            at++;
        buffer_add(out, plain, (size_t)(at - plain));
        if (at == end)
            break;
        size_t length = character_size(at, (size_t)(end - at));
        uint32_t code = length ? code_of(at, length) : 0;
        if (!is_control(code) && !rearranges_text(code)) {
            buffer_add(out, at, length);
            at += length;
        } else {
            buffer_format(out, "\\x%02x", *at++);
        }
    }
}

void text_escape_last_space(struct buffer *out) {
    if (out->count && out->items[out->count - 1] == ' ') {
        out->count--;
        buffer_add_text(out, "\\x20");
    }
}

void text_add_hex(struct buffer *out, const void *bytes, size_t size) {
    for (const uint8_t *byte = bytes; size--; byte++) {
        buffer_add_hex(out, *byte >> 4);
        buffer_add_hex(out, *byte & 15);
    }
}

const char *text_base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool text_starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix) {
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

size_t text_width(const char *text, size_t size) {
    size_t width = 0;
    while (size--)
        width += (text[size] & 0xc0) != 0x80;
    return width;
}
