// Writes a hotspot table or a call tree. See trace-report(1).
#pragma once

#include "formats/report/table.h"
#include "libtrace/analyze/report.h"

// The report is finished. A failure to write shows in ferror(out).
void report_write(const struct report *report, enum report_format format, FILE *out);
