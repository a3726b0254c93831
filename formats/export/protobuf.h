// The little of the protocol buffer encoding that a pprof profile needs. Each adds one field.
#pragma once

#include "formats/pprof/wire.h"
#include "libtrace/base/buffer.h"

// 0 is the default, and is left out.
static inline void protobuf_add_number(struct buffer *out, unsigned field, uint64_t value) {
    if (!value)
        return;
    buffer_add_varint(out, field << 3 | WIRE_VARINT);
    buffer_add_varint(out, value);
}

// A string, a message, or packed numbers.
static inline void protobuf_add_bytes(struct buffer *out, unsigned field, const void *bytes,
                                      size_t size) {
    buffer_add_varint(out, field << 3 | WIRE_BYTES);
    buffer_add_varint(out, size);
    buffer_add(out, bytes, size);
}

// Moves `content` into a field, and leaves it empty.
static inline void protobuf_move(struct buffer *out, unsigned field, struct buffer *content) {
    protobuf_add_bytes(out, field, content->items, content->count);
    content->count = 0;
}
