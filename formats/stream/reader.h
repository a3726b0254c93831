// The reader of trace streams, one or many in a row.
#pragma once

#include "libtrace/read/reader.h"

extern const struct input_format stream_format;
