// Bytes or text under construction. A zeroed buffer is empty; it is an array (array.h) of char.
#pragma once

#include <stdint.h>

#include "libtrace/base/array.h"

struct buffer {
    char *items;
    size_t count, capacity;
};

enum { VARINT_MAX_SIZE = 10 };

static inline void buffer_add(struct buffer *buffer, const void *bytes, size_t size) {
    if (!size)
        return;
    array_reserve(buffer, buffer->count + size);
    memcpy(buffer->items + buffer->count, bytes, size);
    buffer->count += size;
}

static inline void buffer_add_text(struct buffer *buffer, const char *text) {
    buffer_add(buffer, text, strlen(text));
}

// Unsigned LEB128.
static inline void buffer_add_varint(struct buffer *buffer, uint64_t value) {
    array_reserve(buffer, buffer->count + VARINT_MAX_SIZE);
    char *at = buffer->items + buffer->count;
    for (; value >= 0x80; value >>= 7)
        *at++ = (char)(value | 0x80);
    *at++ = (char)value;
    buffer->count = (size_t)(at - buffer->items);
}

// These two are for loops over samples, where printf would take most of the time.
void buffer_add_decimal(struct buffer *buffer, uint64_t value);
void buffer_add_hex(struct buffer *buffer, uint64_t value);

void buffer_format(struct buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

// The content with a NUL after it, valid until the buffer changes.
const char *buffer_text(struct buffer *buffer) __attribute__((returns_nonnull));
