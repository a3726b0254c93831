// Reads the protocol buffer encoding, and has the field numbers of pprof's profile.proto.
#pragma once

#include "libtrace/base/cursor.h"

enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_MAPPING,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_STRING,
    PROFILE_TIME = 9,
    PROFILE_DURATION,
    PROFILE_DEFAULT_TYPE = 14,
    PROFILE_LAST_FIELD = 15
};
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT, LABEL_NUMBER };
enum {
    MAPPING_ID = 1,
    MAPPING_START,
    MAPPING_LIMIT,
    MAPPING_OFFSET,
    MAPPING_FILE,
    MAPPING_BUILD_ID,
    MAPPING_HAS_FUNCTIONS,
    MAPPING_HAS_FILES,
    MAPPING_HAS_LINES,
    MAPPING_HAS_INLINES
};
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYMBOL, FUNCTION_FILE };

enum wire_type { WIRE_VARINT = 0, WIRE_64_BITS = 1, WIRE_BYTES = 2, WIRE_32_BITS = 5 };

struct wire_field {
    uint64_t number, type;
    uint64_t value;      // of a varint
    struct cursor bytes; // those of the varint too, so that it reads as a packed list of one
};

// False at the end, and at a malformed field, which fails the cursor.
static inline bool wire_next(struct cursor *message, struct wire_field *field) {
    if (!message->left)
        return false;
    uint64_t tag = cursor_varint(message);
    *field = (struct wire_field){tag >> 3, tag & 7, 0, *message};
    if (field->type == WIRE_VARINT) {
        field->value = cursor_varint(message);
        field->bytes.left -= message->left;
    } else if (field->type == WIRE_BYTES) {
        uint64_t size = cursor_varint(message);
        field->bytes = cursor_split(message, size, 1);
    } else if (field->type == WIRE_64_BITS || field->type == WIRE_32_BITS) {
        field->bytes = cursor_split(message, field->type == WIRE_64_BITS ? 8 : 4, 1);
    } else {
        cursor_fail(message);
    }
    return !message->overrun;
}

// A message's numbers, by field.
struct wire_numbers {
    uint64_t of[8];
    bool is_malformed;
};

static inline struct wire_numbers wire_numbers(struct cursor message) {
    struct wire_numbers numbers = {0};
    for (struct wire_field field; wire_next(&message, &field);)
        if (field.number < sizeof numbers.of / sizeof *numbers.of)
            numbers.of[field.number] = field.value;
    numbers.is_malformed = message.overrun;
    return numbers;
}
