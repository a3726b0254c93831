// What a sample carries beside its stack: a tracepoint's arguments, a data address, a weight. The
// bytes stay as they were recorded, and a layout says where each field is.
#pragma once

#include "libtrace/base/arena.h"
#include "libtrace/base/buffer.h"
#include "libtrace/base/cursor.h"
#include "libtrace/base/padding.h"
#include "libtrace/model/ids.h"

// Streams store the numbers of both.
enum field_kind { FIELD_UNSIGNED, FIELD_SIGNED, FIELD_ADDRESS, FIELD_TEXT, FIELD_KIND_COUNT };
enum field_flag {
    FIELD_ARRAY = 1,
    FIELD_INDIRECT = 2, // it holds the 16-bit offset and size of its value
    FIELD_RELATIVE = 4, // that offset counts from the field's end
    FIELD_COMMON = 8,   // every tracepoint has it, and it is not shown
    FIELD_IN_PREFIX = 16,
};

ASSERT_NO_PADDING
struct field {
    string_id name;
    enum field_kind kind;
    uint32_t flags;
    uint32_t offset, size; // an array of size 0 runs to the end
    uint32_t number_size;  // 1, 2, 4 or 8
};

struct layout {
    string_id event;      // its name
    string_id format;     // the kernel's description of the tracepoint, or 0
    uint32_t long_size;   // in that kernel
    uint32_t prefix_size; // the bytes before the tracepoint's own, from which offsets count
    uint32_t field_count;
    struct field fields[];
};
END_NO_PADDING

struct payload {
    layout_id layout;
    uint32_t size;
    uint8_t bytes[];
};

static inline size_t payload_size_in_all(const struct payload *payload) {
    return sizeof *payload + payload->size;
}

// NULL gives NULL.
const struct payload *payload_copy(const struct payload *payload, struct arena *arena);

// Makes one in the buffer, from its two parts.
const struct payload *payload_build(struct buffer *room, layout_id layout, struct cursor prefix,
                                    struct cursor rest);

// The bytes after the prefix.
struct cursor payload_of_tracepoint(const struct trace *trace, const struct payload *payload);

layout_id trace_add_layout(struct trace *trace, const struct layout *layout,
                           const struct field *fields);
const struct layout *trace_layout(const struct trace *trace, layout_id id);

// NULL if there is none of that name.
const struct field *layout_find_field(const struct layout *layout, string_id name);

static inline bool field_is_number(const struct field *field) {
    return field->kind != FIELD_TEXT && !(field->flags & FIELD_ARRAY);
}

struct field_value {
    const struct field *field;
    struct cursor bytes; // a text's end before its NUL
};

// Both are false if the payload does not hold the field. It may be NULL for the second.
bool field_read(const struct trace *trace, const struct payload *payload, const struct field *field,
                struct field_value *value);
bool field_find(const struct trace *trace, const struct payload *payload, string_id name,
                struct field_value *value);

// Takes the number, or the next of an array. A signed one is extended to 64 bits.
uint64_t field_take_number(struct field_value *value);

// Adds the value as people read it: 7, 0x7ffc10, [1,2,3], or the text, which is not made printable.
void field_add_text(struct buffer *out, struct field_value value);

// Whether the layout has values of varying size, such as paths and the bytes of a write.
bool layout_has_indirect_field(const struct layout *layout);
