// Numbers as a diagnosis shows them.
#pragma once

#include "libtrace/base/buffer.h"

// Add "48,113", and "61.2%". Only none is "0.0%", and only all is "100.0%".
void diagnosis_add_count(struct buffer *out, uint64_t count);
void diagnosis_add_share(struct buffer *out, uint64_t part, uint64_t whole);
