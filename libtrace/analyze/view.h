// What of a stack people are shown, and what they see each frame called. Every report goes through
// this, so that they all agree. The trace must be symbolized.
#pragma once

#include "libtrace/analyze/file_tails.h"
#include "libtrace/base/buffer.h"
#include "libtrace/model/trace.h"

// In the order of the choices of --python.
enum python_view { PYTHON_MIXED, PYTHON_ALL, PYTHON_ONLY, PYTHON_OWN };

static inline bool python_view_hides_native(enum python_view view) {
    return view >= PYTHON_ONLY;
}

struct view_options {
    unsigned python; // an enum python_view
    bool no_inline;  // only the outermost frame of each location
    bool lines;      // "mix (a.c:9)"
    bool raw_names;  // with arguments, compiler tails and versions
    bool addresses;  // "[libfoo.so <1a2b>]"
    bool no_places;  // "{lambda}" for "{lambda at 3:22}", which an edit above it would rename
    bool is_flat; // no stacks are shown, so a worker's or a wait's time is its Python caller's own
    bool charges_waits;  // a wait ends at its innermost frame outside the kernel and the C library
    bool splits_unnamed; // "[libfoo.so+0x1a00]", where its function starts
    unsigned columns;    // that lines of text are fitted to; 0 for no limit
    bool why;            // "[libfoo.so: stripped]"
};

struct view {
    const struct trace *trace;
    struct view_options options;
    ARRAY(uint8_t) roles; // by location; empty if nothing is hidden
    ARRAY(location_id) shown;
    struct file_tails tails;
};

void view_init(struct view *view, const struct trace *trace, struct view_options options);
void view_deinit(struct view *view);

// The stack without the locations that are hidden, which may leave none. Valid until the next call.
struct stack view_stack(struct view *view, stack_id id);

// The frames to show for a location, innermost first. None if it has no name.
struct frames view_frames(const struct view *view, location_id location);

// Add the name of a frame, and that of a location without frames. Neither is made printable.
void view_add_frame_name(const struct view *view, struct buffer *out, const struct frame *frame);
void view_add_unnamed(const struct view *view, struct buffer *out, location_id id);

// Whether the location has no name, and gets a frame for its function all the same.
bool view_splits(const struct view *view, location_id id);

// Adds " (app.py:12)", or " (app.py)" if the line is 0.
void view_add_place(struct buffer *out, const char *file, uint32_t line);

// Adds a module's short name without brackets, as in "libc.so.6" and "vdso"; "unknown" for none.
void view_add_module_name(const struct trace *trace, struct buffer *out, module_id module);

// Whether the location is CPython's own code, which is hidden between Python frames. It is slow.
bool location_is_in_interpreter(const struct trace *trace, location_id location);

// Whether the location is in the user's own Python or Cython source.
bool location_is_in_own_python(const struct trace *trace, location_id location);
