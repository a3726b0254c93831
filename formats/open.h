// Picks the reader for an input by its content.
#pragma once

#include "libtrace/read/reader.h"

// NULL, with an error that says what the input is instead.
const struct input_format *format_of(struct input *input, struct error *error);
