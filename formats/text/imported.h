// Turns the names in a text into the model's modules, frames and locations.
#pragma once

#include "formats/text/span.h"
#include "libtrace/model/trace.h"

// The event of a text that names none.
#define IMPORTED_EVENT "samples"

// An empty path gives the module of all code that the text puts in none.
module_id imported_module(struct trace *trace, struct span path);

// The frame that a name stands for, which is not empty. Mangled and half-demangled names are
// demangled, and "py::f:FILE", "FILE.py:f:LINE", "f (FILE.py)" and "f (FILE:LINE)" are taken apart;
// a Python frame gets that kind whatever `kind` says. Any other name stays as it is.
struct frame imported_frame(struct trace *trace, struct span name, enum frame_kind kind);

// The frames are innermost first. With none, the location is unnamed.
location_id imported_location(struct trace *trace, struct location_facts facts,
                              const struct frame *frames, size_t count);
