// A piece of a line of text. It is not ended by a NUL, and belongs to whoever holds the line.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct span {
    const char *at;
    size_t size;
};

static inline bool is_space(char byte) {
    return byte == ' ' || byte == '\t';
}

static inline const char *span_end(struct span span) {
    return span.at + span.size;
}

static inline struct span span_between(const char *start, const char *end) {
    return (struct span){start, (size_t)(end - start)};
}

static inline bool span_starts_with(struct span span, const char *prefix) {
    return span.size >= strlen(prefix) && memcmp(span.at, prefix, strlen(prefix)) == 0;
}

static inline bool span_ends_with(struct span span, const char *suffix) {
    size_t size = strlen(suffix);
    return span.size >= size && memcmp(span_end(span) - size, suffix, size) == 0;
}

static inline bool span_is(struct span span, const char *text) {
    return span.size == strlen(text) && span_starts_with(span, text);
}

// Where the text first occurs, or NULL.
static inline const char *span_find(struct span span, const char *text) {
    return memmem(span.at, span.size, text, strlen(text));
}

// These two remove the text if it is there, and say whether it was.
static inline bool span_cut_prefix(struct span *span, const char *prefix) {
    if (!span_starts_with(*span, prefix))
        return false;
    *span = span_between(span->at + strlen(prefix), span_end(*span));
    return true;
}

static inline bool span_cut_suffix(struct span *span, const char *suffix) {
    if (!span_ends_with(*span, suffix))
        return false;
    span->size -= strlen(suffix);
    return true;
}

struct span span_trim_end(struct span span);
struct span span_trim(struct span span);

// These two remove a word, with the space around it on the outer side, and return it.
struct span span_cut_first_word(struct span *span);
struct span span_cut_last_word(struct span *span);

// False unless all of the span is one number that fits.
bool span_to_decimal(struct span span, uint64_t *value);
bool span_to_hex(struct span span, uint64_t *value);

// Removes the last `separator` and what follows it, if that is a number in base 10 or 16.
bool span_cut_number(struct span *span, const char *separator, unsigned base, uint64_t *value);

// The "(" that matches the ")" at the end, or NULL.
const char *span_last_group(struct span span);
