#include "libtrace/jit/perf_map.h"

#include "libtrace/base/text.h"

static bool is_blank(uint8_t byte) {
    return byte == ' ' || byte == '\t' || byte == '\r';
}

static bool skip_blanks(struct cursor *line) {
    size_t before = line->left;
    while (line->left && is_blank(*line->at))
        cursor_take(line, 1);
    return line->left < before;
}

static void skip_prefix(struct cursor *text, const char *prefix) {
    if (text->left >= strlen(prefix) && memcmp(text->at, prefix, strlen(prefix)) == 0)
        cursor_take(text, strlen(prefix));
}

static int hex_digit(uint8_t byte) {
    if (byte >= '0' && byte <= '9')
        return byte - '0';
    byte |= 'a' - 'A';
    return byte >= 'a' && byte <= 'f' ? byte - 'a' + 10 : -1;
}

// A number and the blanks after it.
static bool take_field(struct cursor *line, uint64_t *value) {
    skip_prefix(line, "0x");
    skip_prefix(line, "0X");
    size_t digits = 0;
    *value = 0;
    for (int digit; digits < line->left && (digit = hex_digit(line->at[digits])) >= 0; digits++) {
        if (*value >> 60)
            return false;
        *value = *value << 4 | (uint64_t)digit;
    }
    cursor_take(line, digits);
    return digits && skip_blanks(line);
}

static void parse_line(struct cursor line, struct perf_map *map) {
    skip_blanks(&line);
    while (line.left && is_blank(line.at[line.left - 1]))
        line.left--;
    if (!line.left)
        return;
    uint64_t start, size, end;
    if (!take_field(&line, &start) || !take_field(&line, &size) ||
        __builtin_add_overflow(start, size, &end) || memchr(line.at, 0, line.left)) {
        map->bad_lines++;
    } else if (size) {
        array_push(&map->entries.ranges, (struct address_range){start, end});
        array_push(&map->names, line);
    }
}

void perf_map_parse(struct cursor text, struct perf_map *map) {
    skip_prefix(&text, BYTE_ORDER_MARK);
    while (text.left && map->names.count < JIT_RANGES_MAX) {
        const uint8_t *end = memchr(text.at, '\n', text.left);
        if (!end) {
            skip_blanks(&text);
            map->bad_lines += text.left > 0;
            break;
        }
        parse_line(cursor_split(&text, (size_t)(end - text.at), 1), map);
        cursor_take(&text, 1);
    }
    jit_ranges_index(&map->entries);
}

void perf_map_deinit(struct perf_map *map) {
    jit_ranges_deinit(&map->entries);
    array_deinit(&map->names);
}
