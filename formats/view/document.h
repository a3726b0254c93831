// The HTML around trace-view's data. All that comes from a recording is in one block of base64, so
// none of it can be taken for markup.
#pragma once

#include "formats/json/json.h"

// The block is a zlib stream of: the object's size as a varint, the object as JSON, and the
// numbers. It takes over the object.
void document_write(json_t *object, const struct buffer *numbers, FILE *out);
