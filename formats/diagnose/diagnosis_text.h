// A diagnosis for people, on one screen of 80 columns by 24 lines.
#pragma once

#include <stdio.h>

#include "libtrace/diagnose/diagnosis.h"

struct diagnosis_style {
    bool all; // every finding on its own and in full, however long that gets
    bool colour;
};

void diagnosis_write_text(const struct diagnosis *diagnosis, struct diagnosis_style style,
                          FILE *out);
