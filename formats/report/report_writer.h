// Writes a hotspot table or a call tree. See trace-report(1).
#pragma once

#include <stdio.h>

#include "libtrace/analyze/report.h"

// In the order of the choices of --format.
enum report_format { REPORT_TEXT, REPORT_TSV, REPORT_JSON };

// The report is finished. A failure to write shows in ferror(out).
void report_write(const struct report *report, enum report_format format, FILE *out);
