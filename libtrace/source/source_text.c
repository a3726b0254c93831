#include "libtrace/source/source_text.h"

#include <errno.h>

#include "libtrace/base/file.h"
#include "libtrace/base/text.h"

enum { TAB_WIDTH = 8 };

// Lines end as for a compiler: at LF, CRLF or CR.
static void find_lines(struct source_text *text) {
    const char *bytes = buffer_text(&text->bytes);
    uint32_t at = text_starts_with(bytes, BYTE_ORDER_MARK) ? sizeof BYTE_ORDER_MARK - 1 : 0;
    while (at < text->bytes.count) {
        array_push(&text->line_starts, at);
        while (at < text->bytes.count && bytes[at] != '\n' && bytes[at] != '\r')
            at++;
        at += bytes[at] == '\r' && bytes[at + 1] == '\n' ? 2 : 1;
    }
}

// It reads no more than the stated size: a file in /proc states none, and may never end.
bool source_text_read(struct source_text *text, const char *path) {
    struct stat status;
    AUTO_CLOSE int descriptor = file_open_regular(path, &status);
    if (descriptor < 0)
        return false;
    if (status.st_size > MAX_SOURCE_SIZE) {
        errno = EFBIG;
        return false;
    }
    size_t size = (size_t)status.st_size;
    struct buffer *bytes = &text->bytes;
    array_reserve(bytes, size + 1);
    for (ssize_t got = 1; got && bytes->count < size; bytes->count += (size_t)got)
        if ((got = read(descriptor, bytes->items + bytes->count, size - bytes->count)) < 0)
            return false;
    text->modified = status.st_mtim;
    find_lines(text);
    return true;
}

void source_text_deinit(struct source_text *text) {
    array_deinit(&text->bytes);
    array_deinit(&text->line_starts);
}

static void add_as_utf8(struct buffer *out, const char *bytes, size_t size) {
    text_add_utf8(out, bytes, size);
    bool is_latin1 = out->count != size;
    out->count = 0;
    for (size_t i = 0; i < size; i++) {
        unsigned char byte = (unsigned char)bytes[i];
        if (!byte || (is_latin1 && byte >= 0x80 && byte < 0xa0))
            buffer_format(out, "\\x%02x", byte);
        else if (is_latin1 && byte >= 0x80)
            buffer_format(out, "%c%c", 0xc0 | byte >> 6, 0x80 | (byte & 0x3f));
        else
            array_push(out, bytes[i]);
    }
}

static void add_expanded(struct buffer *out, const char *text) {
    for (size_t column = 0; *text; text++) {
        bool starts_character = (*text & 0xc0) != 0x80;
        if (starts_character && column >= MAX_SOURCE_COLUMNS) {
            buffer_add_text(out, "...");
            return;
        }
        size_t width = *text == '\t' ? TAB_WIDTH - column % TAB_WIDTH : starts_character;
        if (*text == '\t')
            buffer_format(out, "%*s", (int)width, "");
        else
            array_push(out, *text);
        column += width;
    }
}

void source_text_add_line(const struct source_text *text, uint32_t line, struct buffer *out) {
    if (!line || line > text->line_starts.count)
        return;
    size_t start = text->line_starts.items[line - 1];
    size_t end = line < text->line_starts.count ? text->line_starts.items[line] : text->bytes.count;
    const char *bytes = text->bytes.items;
    while (end > start && bytes[end - 1] && strchr(" \t\r\n", bytes[end - 1]))
        end--;
    AUTO_ARRAY struct buffer decoded = {0}, expanded = {0};
    add_as_utf8(&decoded, bytes + start, end - start);
    add_expanded(&expanded, buffer_text(&decoded));
    text_add_printable(out, buffer_text(&expanded));
}
