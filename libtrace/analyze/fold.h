// Folds samples into lines of frames, root first, as flame graph tools read them.
#pragma once

#include "libtrace/analyze/profile.h"
#include "libtrace/analyze/view.h"
#include "libtrace/base/text.h"

struct fold_options {
    struct view_options view;
    struct text_list labels; // keys; each gives a root frame KEY=VALUE
    bool pid, tid, no_comm;
    bool mark_kernel, mark_jit;
    bool samples; // weigh by samples, not periods
    bool reverse;
};

// The frames of a line are numbers in fold->names.
struct folded_line {
    const uint32_t *frames;
    uint32_t depth;
    uint64_t weight;
};

struct fold {
    struct interner names;           // fit for a folded line: printable, and without ';'
    ARRAY(struct folded_line) lines; // after fold_finish: distinct, and in no order

    const struct trace *trace;
    struct fold_options options;
    struct profile profile;
    struct interner roots;          // each a sequence of names
    ARRAY(uint32_t) root_by_thread; // the number in `roots` + 1
    struct interner sequences;
    struct buffer text, clean;
};

void fold_init(struct fold *fold, const struct trace *trace, struct fold_options options);
void fold_deinit(struct fold *fold);

void fold_add(struct fold *fold, const struct sample *sample);

// Makes the lines of one event, once the trace is symbolized.
void fold_finish(struct fold *fold, event_id event);
