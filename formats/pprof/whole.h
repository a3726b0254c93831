// A profile has its tables after its samples, so all of it is taken into memory.
#pragma once

#include "libtrace/read/input.h"

enum { MAX_PROFILE_SIZE = 256 << 20 };

bool whole_is_gzip(struct input *input);

// Both move the input past what they take. The second takes one gzip member, and sets `has_sequel`.
bool whole_take(struct input *input, struct buffer *bytes, struct error *error);
bool whole_inflate(struct input *input, struct buffer *bytes, struct error *error);
