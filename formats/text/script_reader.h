// Reads the text of perf script. See trace-formats(7).
#pragma once

#include "libtrace/read/reader.h"

extern const struct input_format script_format;
