// The sampled modules of a diagnosis, as text.
#pragma once

#include <stdio.h>

#include "libtrace/diagnose/diagnosis.h"

extern const char *const module_part_names[PART_COUNT], *const trust_names[TRUST_COUNT];

// Drops the modules that `name` does not mean: it is a path, a file name, a build ID, or failing
// those a part of a path. Returns whether any is left.
bool diagnosis_keep_modules(struct diagnosis *diagnosis, const char *name);

// A table of what each module has, and from which file.
void diagnosis_write_modules(const struct diagnosis *diagnosis, FILE *out);

// For each module, every place that was tried.
void diagnosis_write_attempts(const struct diagnosis *diagnosis, FILE *out);
