#include "formats/json/json.h"

#include <inttypes.h>
#include <math.h>

#include "libtrace/base/text.h"

json_t *json_text(const char *text) {
    AUTO_ARRAY struct buffer valid = {0};
    text_add_utf8(&valid, text, strlen(text));
    return allocated(json_string_nocheck(buffer_text(&valid)));
}

json_t *json_trace_text(const struct trace *trace, string_id text) {
    return text ? json_text(trace_text(trace, text)) : NULL;
}

json_t *json_address(uint64_t address) {
    return allocated(json_sprintf("0x%" PRIx64, address));
}

json_t *json_count(uint64_t count) {
    return allocated(count > INT64_MAX ? json_real((double)count)
                                       : json_integer((json_int_t)count));
}

json_t *json_percent(double percent) {
    return allocated(json_real(round(percent * 100) / 100));
}

json_t *json_if_recorded(int32_t number) {
    return number == NOT_RECORDED ? NULL : allocated(json_integer(number));
}

json_t *json_labels(const struct trace *trace, recording_id recording) {
    json_t *labels = NULL;
    ARRAY_EACH(label, &trace_recording(trace, recording)->labels) {
        labels = labels ? labels : allocated(json_object());
        json_t *key = json_text(trace_text(trace, label->key));
        json_put(labels, json_string_value(key), json_text(trace_text(trace, label->value)));
        json_decref(key);
    }
    return labels;
}

void json_put(json_t *object, const char *key, json_t *value) {
    if (value && json_object_set_new(object, key, value) != 0)
        out_of_memory();
}

void json_append(json_t *array, json_t *value) {
    if (json_array_append_new(array, value) != 0)
        out_of_memory();
}

static int add_to_buffer(const char *bytes, size_t size, void *buffer) {
    text_add_json_escaped(buffer, bytes, size);
    return 0;
}

void json_add_to(struct buffer *out, json_t *value, bool members_only) {
    size_t flags = JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15);
    if (json_dump_callback(value, add_to_buffer, out, flags | (members_only ? JSON_EMBED : 0)) != 0)
        out_of_memory();
    json_decref(value);
}

void json_write(json_t *value, FILE *out) {
    AUTO_ARRAY struct buffer text = {0};
    json_add_to(&text, value, false);
    array_push(&text, '\n');
    fwrite(text.items, 1, text.count, out);
}
