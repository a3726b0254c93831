// Gathers the frames of one sample of perf script, and turns them into a stack. Each distinct line
// is worked out once.
#pragma once

#include "formats/text/span.h"
#include "libtrace/model/trace.h"

// Zeroed but for `trace`, it is ready.
struct script_frames {
    struct trace *trace;
    ARRAY(struct gathered_frame) gathered; // leaf first
    bool has_modules;                      // some frame so far has had that field

    struct interner frame_lines, source_lines, groups;
    ARRAY(struct frame_line) frame_by_line;
    ARRAY(struct source_line) source_by_line;
    ARRAY(location_id) location_by_group;
    ARRAY(struct frame) frames;
    struct stack_builder builder;
};

void script_frames_deinit(struct script_frames *known);

// Both are false if the line is not of that kind. A source line belongs to the frame before it.
bool script_frames_add(struct script_frames *known, struct span line);
bool script_frames_add_source(struct script_frames *known, struct span line);

// The stack of the frames gathered, or 0 if it is deeper than the model's limits.
stack_id script_frames_to_stack(struct script_frames *known, enum reason end);
