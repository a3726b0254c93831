// The reader of perf.data: files, pipes and --threads directories.
#pragma once

#include "formats/reader.h"

extern const struct format perf_format;
