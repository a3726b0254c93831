// Reads folded stacks, and so py-spy's raw output. See trace-formats(7).
#pragma once

#include "libtrace/read/reader.h"

extern const struct input_format folded_format;
