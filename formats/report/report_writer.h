// Writes a hotspot table or a call tree. See trace-report(1).
#pragma once

#include "formats/json/json.h"
#include "formats/report/table.h"
#include "libtrace/analyze/report.h"

// The report is finished. A failure to write shows in ferror(out).
void report_write(const struct report *report, enum report_format format, FILE *out);

// Parts of that, for the table of all events.
const char *report_kind_title(enum subject_kind kind);
json_t *report_subject_object(const struct trace *trace, const struct subject *subject);
void report_put_amounts(json_t *object, const struct report *report, const struct report_row *row);
