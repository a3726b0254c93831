// Reads the two kinds of profile that pprof is for: profile.proto, and gperftools' CPU profile.
#pragma once

#include "libtrace/read/reader.h"

// The first takes any input that is compressed with gzip, and fails to open it if it is something
// else.
extern const struct input_format pprof_format, gperftools_format;
