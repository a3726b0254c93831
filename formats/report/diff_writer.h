// Writes the comparison of two profiles. See trace-diff(1). A failure to write shows in
// ferror(out).
#pragma once

#include <stdio.h>

#include "libtrace/analyze/diff.h"
#include "libtrace/analyze/fold.h"

// `top` is how many rows; 0 for all.
void diff_write_text(const struct diff *diff, size_t top, unsigned columns, FILE *out);
void diff_write_json(const struct diff *diff, size_t top, FILE *out);

// "stack BEFORE AFTER", as flamegraph.pl takes it. The folds are finished.
void diff_write_folded(const struct fold folds[SIDES], double scale, FILE *out);
