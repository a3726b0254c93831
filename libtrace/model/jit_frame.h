// What the text that a runtime gives to its generated code says about the function.
#pragma once

#include "libtrace/base/buffer.h"
#include "libtrace/base/cursor.h"
#include "libtrace/model/trace.h"

// A frame without a line. `symbol` is the text, which is not empty. `function` is the same for all
// the code of one function: it has no tier, signature or arguments.
struct frame jit_frame_from_text(struct trace *trace, struct cursor text);

// The same for text in which perf-map-agent has joined a method and those inlined into it with
// "->". The frames are innermost first.
frames_id jit_frames_from_text(struct trace *trace, struct cursor text);

bool jit_text_is_python(struct cursor text);

// Whether the code may run in a frame that other code has made, so that its own instructions do not
// show where its caller is.
bool jit_text_borrows_frame(struct cursor text);

// Adds the name of a source file, as a path if it is a file:// URL.
void jit_add_path(struct buffer *out, struct cursor text);
