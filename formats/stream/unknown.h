// What a stream from a later release holds that this one skips.
#pragma once

#include "libtrace/read/reader.h"

// Zeroed, it is empty.
struct unknown_parts {
    struct interner phrases;
    bool has_more;
};

void unknown_parts_deinit(struct unknown_parts *unknown);

// Notes one kind of thing, such as "records with tag 99".
void unknown_parts_add(struct unknown_parts *unknown, const char *format, ...)
    __attribute__((format(printf, 2, 3), cold));

// Tells the listener that they are dropped, if there are any.
void unknown_parts_report(const struct unknown_parts *unknown,
                          const struct reader_context *context);
