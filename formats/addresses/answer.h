// Writes what is at an address as addr2line and llvm-symbolizer do.
#pragma once

#include "formats/addresses/request.h"
#include "libtrace/base/buffer.h"
#include "libtrace/model/trace.h"

enum answer_format { ANSWER_GNU, ANSWER_LLVM, ANSWER_JSON };

struct answer_style {
    unsigned format; // an enum answer_format
    bool addresses, functions, inlines, demangle, pretty, basenames;
    bool as_llvm; // even its GNU format differs a little from GNU's
};

struct answer {
    struct request request;
    const char *module;   // as it was spelt
    location_id location; // 0 if the request could not be placed
    bool is_32_bit;
};

// JSON gets no newline.
void answer_add(struct buffer *out, const struct trace *trace, const struct answer *answer,
                struct answer_style style);

// "FUNCTION at FILE:LINE" for each frame, with `between` before each call that the first was
// inlined by.
void answer_add_for_log(struct buffer *out, const struct trace *trace, location_id location,
                        const char *between, bool basenames);
