// Picks the reader for an input by its content.
#pragma once

#include "formats/reader.h"

// NULL, with an error that says what the input is instead.
const struct format *format_of(struct source *source, struct error *error);
