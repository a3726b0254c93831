// The lines at the start of a text that decide what it is.
#pragma once

#include "libtrace/read/input.h"

enum { PREVIEW_LINES = 200 };

// Makes `preview` those lines, without using them up. It needs no input_deinit, and is valid until
// the input is next read.
void preview_take(struct input *input, struct input *preview);
