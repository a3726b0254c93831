// What the writers of reports share.
#pragma once

#include <stdio.h>

#include "libtrace/base/buffer.h"

// In the order of the choices of --format.
enum report_format { REPORT_TEXT, REPORT_TSV, REPORT_JSON };

// Writes the line with a newline, and empties it.
void table_write_line(struct buffer *line, FILE *out);

// Adds a tab, and the text as a cell of TSV that stays text in a spreadsheet.
void table_add_cell(struct buffer *line, const char *text);
