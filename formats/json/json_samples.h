// Writes samples as JSON, one object a line. See trace-json(1).
#pragma once

#include <stdio.h>

#include "libtrace/model/trace.h"

// A failure to write shows in ferror(out).
struct json_samples *json_samples_create(const struct trace *trace, FILE *out);
void json_samples_destroy(struct json_samples *writer);

// The sample's locations have their findings.
void json_samples_write(struct json_samples *writer, const struct sample *sample);
