// The bridge from a trace's bytes to jansson's values, for every tool that writes JSON.
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "libtrace/base/buffer.h"
#include "libtrace/model/trace.h"

// A string, with U+FFFD for each byte that is not UTF-8.
json_t *json_text(const char *text);

// The same for a string of the trace, but NULL for string 0: with json_put, and with "s:o*" in
// json_pack, what is not known is then left out.
json_t *json_trace_text(const struct trace *trace, string_id text);

// A string such as "0x10c1", since JSON's numbers cannot hold an address.
json_t *json_address(uint64_t address);

json_t *json_count(uint64_t count);

// Rounded to two decimals.
json_t *json_percent(double percent);

// A pid, tid or cpu; NULL for NOT_RECORDED.
json_t *json_if_recorded(int32_t number);

// A recording's labels as an object, or NULL if it has none.
json_t *json_labels(const struct trace *trace, recording_id recording);

// Sets a member, unless the value is NULL. It takes over the value.
void json_put(json_t *object, const char *key, json_t *value);

// Appends a value, and takes it over. Here NULL is what a failed allocation left.
void json_append(json_t *array, json_t *value);

// Both take over the value. json_add_to writes it compactly, and an object without its braces if
// `members_only`; json_write ends it with a newline.
void json_add_to(struct buffer *out, json_t *value, bool members_only);
void json_write(json_t *value, FILE *out);
