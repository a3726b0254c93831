// Writes the longest waits. See trace-report(1).
#pragma once

#include "formats/report/table.h"
#include "libtrace/analyze/longest.h"
#include "libtrace/analyze/view.h"

// The list is finished, and the trace symbolized. A failure to write shows in ferror(out).
void longest_write(const struct longest *longest, struct view_options options,
                   enum report_format format, FILE *out);
