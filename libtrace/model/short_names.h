// Names without their template arguments: "std::vector::push_back".
#pragma once

#include "libtrace/base/buffer.h"
#include "libtrace/model/trace.h"

// A name whose brackets do not pair is added as it is.
void name_add_without_templates(struct buffer *out, const char *name);

// Zeroed, it has done nothing yet.
struct name_shortener {
    ARRAY(frames_id) short_by_frames;
};

// Renames the functions of all locations. Their symbols stay.
void name_shortener_run(struct name_shortener *shortener, struct trace *trace);
