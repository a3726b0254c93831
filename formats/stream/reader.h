// The reader of trace streams, one or many in a row.
#pragma once

#include "formats/reader.h"

extern const struct format stream_format;
