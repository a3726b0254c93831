#include "libtrace/model/trace.h"

const struct payload *payload_copy(const struct payload *payload, struct arena *arena) {
    return payload ? arena_copy(arena, payload, payload_size_in_all(payload)) : NULL;
}

const struct payload *payload_build(struct buffer *room, layout_id layout, struct cursor prefix,
                                    struct cursor rest) {
    const struct payload head = {layout, (uint32_t)(prefix.left + rest.left)};
    room->count = 0;
    buffer_add(room, &head, sizeof head);
    buffer_add(room, prefix.at, prefix.left);
    buffer_add(room, rest.at, rest.left);
    return (const void *)room->items;
}

struct cursor payload_of_tracepoint(const struct trace *trace, const struct payload *payload) {
    struct cursor bytes = cursor_over(payload->bytes, payload->size);
    cursor_take(&bytes, trace_layout(trace, payload->layout)->prefix_size);
    return bytes;
}

layout_id trace_add_layout(struct trace *trace, const struct layout *layout,
                           const struct field *fields) {
    AUTO_ARRAY struct buffer key = {0};
    buffer_add(&key, layout, sizeof *layout);
    buffer_add(&key, fields, layout->field_count * sizeof *fields);
    return interner_add(&trace->layouts, key.items, key.count);
}

const struct layout *trace_layout(const struct trace *trace, layout_id id) {
    return interner_bytes(&trace->layouts, id);
}

const struct field *layout_find_field(const struct layout *layout, string_id name) {
    for (uint32_t i = 0; i < layout->field_count; i++)
        if (layout->fields[i].name == name)
            return &layout->fields[i];
    return NULL;
}

bool layout_has_indirect_field(const struct layout *layout) {
    for (uint32_t i = 0; i < layout->field_count; i++)
        if (layout->fields[i].flags & FIELD_INDIRECT)
            return true;
    return false;
}

bool field_read(const struct trace *trace, const struct payload *payload, const struct field *field,
                struct field_value *value) {
    struct cursor all = field->flags & FIELD_IN_PREFIX ? cursor_over(payload->bytes, payload->size)
                                                       : payload_of_tracepoint(trace, payload);
    struct cursor bytes = cursor_range(all, field->offset, field->size ?: all.left - field->offset);
    if (field->flags & FIELD_INDIRECT) {
        uint64_t offset = cursor_u16(&bytes), size = cursor_u16(&bytes);
        offset += field->flags & FIELD_RELATIVE ? (uint64_t)field->offset + field->size : 0;
        bytes = bytes.overrun ? bytes : cursor_range(all, offset, size);
    }
    if (field->kind != FIELD_TEXT)
        bytes.left -= bytes.left % field->number_size;
    else if (bytes.left)
        bytes.left = strnlen((const char *)bytes.at, bytes.left);
    *value = (struct field_value){field, bytes};
    return !bytes.overrun && (bytes.left || !field_is_number(field));
}

bool field_find(const struct trace *trace, const struct payload *payload, string_id name,
                struct field_value *value) {
    const struct field *field =
        payload ? layout_find_field(trace_layout(trace, payload->layout), name) : NULL;
    return field && field_read(trace, payload, field, value);
}

uint64_t field_take_number(struct field_value *value) {
    uint64_t number = cursor_number(&value->bytes, value->field->number_size);
    uint64_t sign = UINT64_C(1) << ((8 * value->field->number_size - 1) % 64);
    return value->field->kind == FIELD_SIGNED ? (number ^ sign) - sign : number;
}

static void add_number(struct buffer *out, struct field_value *value) {
    uint64_t number = field_take_number(value);
    if (value->field->kind == FIELD_ADDRESS) {
        buffer_add_text(out, "0x");
        buffer_add_hex(out, number);
        return;
    }
    bool is_negative = value->field->kind == FIELD_SIGNED && (int64_t)number < 0;
    buffer_add_text(out, is_negative ? "-" : "");
    buffer_add_decimal(out, is_negative ? -number : number);
}

void field_add_text(struct buffer *out, struct field_value value) {
    if (value.field->kind == FIELD_TEXT) {
        buffer_add(out, value.bytes.at, value.bytes.left);
    } else if (field_is_number(value.field)) {
        add_number(out, &value);
    } else {
        buffer_add_text(out, "[");
        while (value.bytes.left) {
            add_number(out, &value);
            buffer_add_text(out, value.bytes.left ? "," : "");
        }
        buffer_add_text(out, "]");
    }
}
