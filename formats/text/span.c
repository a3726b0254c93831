#include "formats/text/span.h"

struct span span_trim_end(struct span span) {
    while (span.size && is_space(span.at[span.size - 1]))
        span.size--;
    return span;
}

static struct span trim_start(struct span span) {
    while (span.size && is_space(*span.at))
        span = (struct span){span.at + 1, span.size - 1};
    return span;
}

struct span span_trim(struct span span) {
    return span_trim_end(trim_start(span));
}

struct span span_cut_first_word(struct span *span) {
    struct span word = trim_start(*span);
    const char *end = word.at;
    while (end < span_end(word) && !is_space(*end))
        end++;
    *span = span_between(end, span_end(word));
    return span_between(word.at, end);
}

struct span span_cut_last_word(struct span *span) {
    const char *end = span_end(span_trim_end(*span)), *start = end;
    while (start > span->at && !is_space(start[-1]))
        start--;
    *span = span_between(span->at, start);
    return span_between(start, end);
}

// 16 for what is no digit. perf writes hex in lower case.
static unsigned digit_value(char byte) {
    if (byte >= '0' && byte <= '9')
        return (unsigned)(byte - '0');
    return byte >= 'a' && byte <= 'f' ? (unsigned)(byte - 'a' + 10) : 16;
}

static bool to_number(struct span span, unsigned base, uint64_t *value) {
    uint64_t number = 0;
    for (size_t i = 0; i < span.size; i++) {
        unsigned digit = digit_value(span.at[i]);
        if (digit >= base || __builtin_mul_overflow(number, base, &number) ||
            __builtin_add_overflow(number, digit, &number))
            return false;
    }
    if (span.size)
        *value = number;
    return span.size;
}

bool span_to_decimal(struct span span, uint64_t *value) {
    return to_number(span, 10, value);
}

bool span_to_hex(struct span span, uint64_t *value) {
    return to_number(span, 16, value);
}

bool span_cut_number(struct span *span, const char *separator, unsigned base, uint64_t *value) {
    struct span rest = *span;
    while (rest.size && digit_value(rest.at[rest.size - 1]) < base)
        rest.size--;
    struct span digits = span_between(span_end(rest), span_end(*span));
    if (!span_cut_suffix(&rest, separator) || !to_number(digits, base, value))
        return false;
    *span = rest;
    return true;
}

const char *span_last_group(struct span span) {
    if (!span_ends_with(span, ")"))
        return NULL;
    for (size_t i = span.size, depth = 0; i--;) {
        depth += span.at[i] == ')';
        if (span.at[i] == '(' && --depth == 0)
            return span.at + i;
    }
    return NULL;
}
