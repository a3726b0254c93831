// Reads the text of perf script. See trace-formats(7).
#pragma once

#include "formats/reader.h"

extern const struct format script_format;
