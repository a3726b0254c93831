// The content of a source file, and its lines made fit to show.
#pragma once

#include <stdbool.h>
#include <time.h>

#include "libtrace/base/buffer.h"

enum { MAX_SOURCE_SIZE = 64 << 20, MAX_SOURCE_COLUMNS = 500 };

// Zeroed, it has no lines.
struct source_text {
    struct buffer bytes;
    ARRAY(uint32_t) line_starts;
    struct timespec modified;
};

// False with errno set: ENODEV if it is not a regular file, EFBIG if it is too large.
bool source_text_read(struct source_text *text, const char *path);

void source_text_deinit(struct source_text *text);

// Adds a line, counted from 1, as printable UTF-8 with its tabs expanded. A line that is not UTF-8
// is read as Latin-1. Nothing if there is no such line.
void source_text_add_line(const struct source_text *text, uint32_t line, struct buffer *out);
