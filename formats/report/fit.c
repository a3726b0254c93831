#include "formats/report/fit.h"

#include "libtrace/base/text.h"
#include "libtrace/model/short_names.h"

enum { LEAST_NAME = 24, DEEPEST_INDENT = 200, DOTS = 3, DEPTH_MARK = 6 };

static bool starts_character(char byte) {
    return (byte & 0xc0) != 0x80;
}

// How many bytes the first characters take.
static size_t size_of(const char *text, size_t size, size_t width) {
    size_t at = 0;
    for (; at < size && (width || !starts_character(text[at])); at++)
        width -= starts_character(text[at]);
    return at;
}

static size_t start_of_last_line(const struct buffer *line) {
    const char *newline = line->count ? memrchr(line->items, '\n', line->count) : NULL;
    return newline ? (size_t)(newline + 1 - line->items) : 0;
}

static size_t room_left(const struct buffer *line, unsigned columns) {
    size_t start = start_of_last_line(line),
           used = line->count ? text_width(line->items + start, line->count - start) : 0;
    return used < columns ? columns - used : 0;
}

// Also drops a Python frame's file. What follows them, such as " const", goes with them.
static void drop_parameters(struct buffer *name) {
    const char *text = buffer_text(name), *close = strrchr(text, ')');
    if (!close || strpbrk(close, ":/"))
        return;
    size_t at = (size_t)(close - text);
    for (size_t depth = 1; at && depth;) {
        at--;
        depth = text[at] == ')' ? depth + 1 : text[at] == '(' ? depth - 1 : depth;
    }
    if (at && !(at >= strlen("operator") &&
                text_starts_with(text + at - strlen("operator"), "operator(")))
        name->count = at - (text[at - 1] == ' ');
}

void fit_add_name(struct buffer *line, const char *name, size_t after, unsigned columns) {
    AUTO_ARRAY struct buffer shown = {0};
    size_t room = room_left(line, columns), start = line->count;
    room = room > after + LEAST_NAME ? room - after : LEAST_NAME;
    text_add_printable(line, name);
    if (!columns || line->count == start ||
        text_width(line->items + start, line->count - start) <= room)
        return;
    name_add_without_templates(&shown, buffer_text(line) + start);
    line->count = start;
    if (text_width(shown.items, shown.count) > room)
        drop_parameters(&shown);
    const char *text = buffer_text(&shown), *own = text;
    size_t width = text_width(text, shown.count);
    for (const char *at = text; *at; at++)
        own = *at == '/' ? at + 1 : text_starts_with(at, "::") ? at + 2 : own;
    if (width <= room) {
        buffer_add_text(line, text);
    } else if (text_width(own, strlen(own)) + DOTS <= room) {
        buffer_format(line, "...%s", text + size_of(text, shown.count, width + DOTS - room));
    } else {
        buffer_add_text(line, own);
    }
}

void fit_add_indent(struct buffer *line, size_t depth, unsigned columns) {
    size_t room = room_left(line, columns),
           most = room > LEAST_NAME + DEPTH_MARK ? room - LEAST_NAME : DEPTH_MARK;
    if (columns && 2 * depth > most) {
        AUTO_FREE char *mark = allocate_format("[%zu] ", depth);
        buffer_format(line, "%*s", (int)most, mark);
    } else {
        buffer_format(line, "%*s", 2 * (int)(depth < DEEPEST_INDENT ? depth : DEEPEST_INDENT), "");
    }
}

void fit_cut(struct buffer *line, unsigned columns) {
    size_t start = start_of_last_line(line);
    if (columns <= DOTS || !line->count ||
        text_width(line->items + start, line->count - start) <= columns)
        return;
    line->count = start + size_of(line->items + start, line->count - start, columns - DOTS);
    buffer_add_text(line, "...");
}
