// Writes folded stacks: frames joined by ';', a space and the weight, with lines in byte order.
#pragma once

#include <stdio.h>

#include "libtrace/analyze/fold.h"

// The fold is finished. A failure to write shows in ferror(out).
void folded_write(const struct fold *fold, FILE *out);
