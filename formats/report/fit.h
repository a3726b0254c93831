// Fits lines of text to a terminal. With `columns` 0, there is none and all stays whole.
#pragma once

#include "libtrace/base/buffer.h"

// Adds a name, made printable, to the last line of the buffer, and leaves room for `after` more
// columns. What goes is, in turn: template arguments, parameters, and the start.
void fit_add_name(struct buffer *line, const char *name, size_t after, unsigned columns);

// Adds the indent of a row in a tree. One that would leave the name no room gives its depth
// instead.
void fit_add_indent(struct buffer *line, size_t depth, unsigned columns);

// Cuts the end off the buffer's last line.
void fit_cut(struct buffer *line, unsigned columns);
