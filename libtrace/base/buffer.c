#include "libtrace/base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

static inline void add_digits(struct buffer *buffer, uint64_t value, unsigned base) {
    char digits[20];
    size_t start = sizeof digits;
    do {
        digits[--start] = "0123456789abcdef"[value % base];
        value /= base;
    } while (value);
    buffer_add(buffer, digits + start, sizeof digits - start);
}

void buffer_add_decimal(struct buffer *buffer, uint64_t value) {
    add_digits(buffer, value, 10);
}

void buffer_add_hex(struct buffer *buffer, uint64_t value) {
    add_digits(buffer, value, 16);
}

void buffer_format(struct buffer *buffer, const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        out_of_memory();
    buffer_add(buffer, text, (size_t)length);
    free(text);
}

const char *buffer_text(struct buffer *buffer) {
    array_reserve(buffer, buffer->count + 1);
    buffer->items[buffer->count] = '\0';
    return buffer->items;
}
