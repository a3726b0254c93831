// Reads folded stacks, and so py-spy's raw output. See trace-formats(7).
#pragma once

#include "formats/reader.h"

extern const struct format folded_format;
