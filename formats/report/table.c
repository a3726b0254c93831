#include "formats/report/table.h"

#include "libtrace/base/text.h"

void table_write_line(struct buffer *line, FILE *out) {
    array_push(line, '\n');
    fwrite(line->items, 1, line->count, out);
    line->count = 0;
}

// A spreadsheet runs a cell that starts with =, +, - or @ as a formula, even after spaces, and a
// CSV reader takes a leading quote for the start of a quoted cell.
void table_add_cell(struct buffer *line, const char *text) {
    array_push(line, '\t');
    char first = text[strspn(text, " ")];
    if (first && strchr("=+-@\"", first))
        buffer_format(line, "\\x%02x", (unsigned char)*text++);
    text_add_printable(line, text);
}
