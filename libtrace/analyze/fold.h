// Folds samples into lines of frames, root first, as flame graph tools read them.
#pragma once

#include "libtrace/analyze/paths.h"
#include "libtrace/base/text.h"

struct fold_options {
    struct view_options view;
    struct text_list labels; // keys; each gives a root frame KEY=VALUE
    bool pid, tid, no_comm;
    bool mark_kernel, mark_jit;
    bool samples; // weigh by samples, not periods
    bool reverse;
};

struct fold {
    struct interner names;   // fit for a folded line: printable, and without ';'
    struct call_paths lines; // after fold_finish; their keys are numbers in `names`

    const struct trace *trace;
    struct fold_options options;
    struct profile profile;
    struct interner roots;          // each a sequence of names
    ARRAY(uint32_t) root_by_thread; // the number in `roots` + 1
    struct view view;
    struct buffer text, clean;
};

void fold_init(struct fold *fold, const struct trace *trace, struct fold_options options);
void fold_deinit(struct fold *fold);

void fold_add(struct fold *fold, const struct sample *sample);

// Makes the lines of one event, once the trace is symbolized.
void fold_finish(struct fold *fold, event_id event);

uint64_t fold_weight(const struct fold *fold, const struct call_path *line);
