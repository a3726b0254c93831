// Names from a recording are bytes. These make them safe to show, and answer small questions.
#pragma once

#include <stdbool.h>

#include "libtrace/base/buffer.h"

// What some editors put at the start of a UTF-8 file.
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

// An array (array.h) of texts that it does not own.
struct text_list {
    const char **items;
    size_t count, capacity;
};

// Adds the bytes as valid UTF-8, with U+FFFD for each byte that is not part of a character.
void text_add_utf8(struct buffer *out, const char *bytes, size_t size);

// Adds the text as valid UTF-8 that a terminal shows as it is. Stray bytes, control characters and
// the characters that turn bidirectional text around become \xNN.
void text_add_printable(struct buffer *out, const char *text);

// Turns a space at the end, which readers of lines would drop, into \x20.
void text_escape_last_space(struct buffer *out);

// Adds a piece of JSON, with \uNNNN for those of the same characters that JSON allows in a string.
void text_add_json_escaped(struct buffer *out, const char *bytes, size_t size);

// Whether the text has stray bytes or control characters.
bool text_has_controls(const char *text);

// Adds the bytes in lower-case hex, as build IDs are written.
void text_add_hex(struct buffer *out, const void *bytes, size_t size);

// How many characters the UTF-8 has.
size_t text_width(const char *text, size_t size);

// What follows the last slash.
const char *text_base_name(const char *path);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

// The ending of a regular noun, for "%zu file%s".
static inline const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}
