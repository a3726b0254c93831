// A diagnosis as one JSON object. trace-diagnose(1) describes its members.
#pragma once

#include <stdio.h>

#include "libtrace/diagnose/diagnosis.h"

void diagnosis_write_json(const struct diagnosis *diagnosis, FILE *out);
