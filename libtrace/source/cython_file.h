// What a C file that Cython generated says of the source that it was made from.
#pragma once

#include "libtrace/base/cursor.h"
#include "libtrace/base/interner.h"
#include "libtrace/source/source_text.h"

// From this line of C on, the code is that of a line of Cython.
struct cython_mark {
    uint32_t c_line, line;
    uint32_t path; // in `paths`
};

// Zeroed, it knows nothing. The text that it reads must outlive it.
struct cython_file {
    struct interner symbols, paths;
    ARRAY(struct cursor) names; // by symbol: the function's last name, if the C code has it
    ARRAY(struct cython_mark) marks;
};

void cython_file_read(struct cython_file *file, const struct source_text *text);
void cython_file_deinit(struct cython_file *file);

// Adds "package.module.Class.method". False if the file has no such C function, or it is one of
// Cython's own helpers.
bool cython_file_add_name(const struct cython_file *file, const char *function, struct buffer *out);

// NULL if the line comes before the first mark.
const struct cython_mark *cython_file_mark_at(const struct cython_file *file, uint32_t c_line);
