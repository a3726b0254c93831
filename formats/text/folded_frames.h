// Turns the frames of a folded line into a stack. Each distinct frame is worked out once.
#pragma once

#include "formats/text/span.h"
#include "libtrace/model/trace.h"

// Zeroed but for `trace`, it is ready.
struct folded_frames {
    struct trace *trace;
    struct interner texts;        // a frame with those that are inlined into it
    ARRAY(location_id) locations; // by text
    ARRAY(struct frame) frames;
    struct stack_builder builder;
};

void folded_frames_deinit(struct folded_frames *known);

// 0 if the stack is deeper than the model's limits.
stack_id folded_frames_to_stack(struct folded_frames *known, struct span text);
