// A diagnosis as one JSON object. trace-diagnose(1) describes its members.
#pragma once

#include <stdio.h>

#include "formats/json/json.h"
#include "libtrace/diagnose/diagnosis.h"

void diagnosis_write_json(const struct diagnosis *diagnosis, FILE *out);

// The same object without its modules.
json_t *diagnosis_summary_json(const struct diagnosis *diagnosis, size_t most_findings);
