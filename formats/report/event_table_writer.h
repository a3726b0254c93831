// Writes the table of trace-report --all-events.
#pragma once

#include "formats/report/table.h"
#include "libtrace/analyze/event_table.h"

// The table is finished. A failure to write shows in ferror(out).
void event_table_write(const struct event_table *table, enum report_format format, FILE *out);
