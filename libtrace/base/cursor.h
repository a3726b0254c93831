// The bounds-checked reader that all binary parsing goes through. Numbers are little-endian.
// Reading past the end gives zeroes and sets `overrun`, so a parser checks once, after its fields.
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    const uint8_t *at;
    size_t left;
    bool overrun;
};

static inline struct cursor cursor_over(const void *bytes, size_t size) {
    return (struct cursor){.at = bytes, .left = size};
}

static inline void cursor_fail(struct cursor *cursor) {
    cursor->left = 0;
    cursor->overrun = true;
}

// Steps over `size` bytes and returns where they start, or NULL if there are not that many.
static inline const uint8_t *cursor_take(struct cursor *cursor, uint64_t size) {
    if (size > cursor->left || !cursor->at) {
        if (size)
            cursor_fail(cursor);
        return NULL;
    }
    const uint8_t *start = cursor->at;
    cursor->at += size;
    cursor->left -= size;
    return start;
}

// A cursor over the next `count` items of `size` bytes, which this one steps over.
static inline struct cursor cursor_split(struct cursor *cursor, uint64_t count, uint64_t size) {
    uint64_t total;
    if (__builtin_mul_overflow(count, size, &total))
        total = UINT64_MAX;
    const uint8_t *start = cursor_take(cursor, total);
    return (struct cursor){start, start ? total : 0, cursor->overrun};
}

// A cursor over `size` bytes at `offset` from this one's position.
static inline struct cursor cursor_range(struct cursor cursor, uint64_t offset, uint64_t size) {
    cursor_take(&cursor, offset);
    return cursor_split(&cursor, size, 1);
}

static inline uint64_t cursor_number(struct cursor *cursor, size_t size) {
    uint64_t value = 0;
    const uint8_t *bytes = cursor_take(cursor, size);
    if (bytes)
        memcpy(&value, bytes, size);
    return le64toh(value);
}

static inline uint8_t cursor_u8(struct cursor *cursor) {
    return (uint8_t)cursor_number(cursor, 1);
}

static inline uint16_t cursor_u16(struct cursor *cursor) {
    return (uint16_t)cursor_number(cursor, 2);
}

static inline uint32_t cursor_u32(struct cursor *cursor) {
    return (uint32_t)cursor_number(cursor, 4);
}

static inline uint64_t cursor_u64(struct cursor *cursor) {
    return cursor_number(cursor, 8);
}

// The 64-bit word with that index, or 0. The cursor stays, so a loop over its words is quicker.
static inline uint64_t cursor_word(struct cursor cursor, size_t index) {
    uint64_t value = 0;
    if (index < cursor.left / sizeof value)
        memcpy(&value, cursor.at + index * sizeof value, sizeof value);
    return le64toh(value);
}

// Unsigned LEB128.
static inline uint64_t cursor_varint(struct cursor *cursor) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cursor_u8(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return value;
    }
    cursor_fail(cursor);
    return 0;
}

// Steps over a NUL-terminated string and returns it, or "" if no NUL is left.
static inline const char *cursor_string(struct cursor *cursor) {
    const uint8_t *end = cursor->left ? memchr(cursor->at, 0, cursor->left) : NULL;
    const uint8_t *start = cursor_take(cursor, end ? (size_t)(end - cursor->at) + 1 : UINT64_MAX);
    return start ? (const char *)start : "";
}
