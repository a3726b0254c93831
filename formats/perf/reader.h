// The reader of perf.data: files, pipes and --threads directories.
#pragma once

#include "libtrace/read/reader.h"

extern const struct input_format perf_format;
