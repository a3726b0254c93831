// The things that a report has rows for: functions, modules, threads and so on, numbered from 1.
#pragma once

#include "libtrace/analyze/view.h"

// In the order of the choices of --by. Up to BY_LINE a frame has a subject; after it, a sample.
enum subject_kind {
    BY_FUNCTION,
    BY_MODULE,
    BY_FILE,
    BY_LINE,
    BY_THREAD,
    BY_PROCESS,
    BY_CPU,
    BY_LABEL,
    BY_FIELD,
};

ASSERT_NO_PADDING
struct subject {
    string_id name;
    string_id module;    // its path
    string_id host;      // of a thread, process or CPU, if there are several recordings
    enum reason unknown; // why it goes by its module's name
    int32_t pid, tid, cpu;
};
END_NO_PADDING

struct subjects {
    struct trace *trace;
    enum subject_kind kind;
    const char *label; // the key for BY_LABEL, and the name for BY_FIELD
    string_id field;
    bool by_name_alone; // a function is the same in any module, and a gap for any reason
    ARRAY(struct subject) list;
    struct interner keys;
    struct buffer text;
};

void subjects_init(struct subjects *subjects, struct trace *trace, enum subject_kind kind,
                   const char *label);
void subjects_deinit(struct subjects *subjects);

// `frame` is NULL for a location without a name.
uint32_t subject_of_frame(struct subjects *subjects, const struct view *view, location_id id,
                          const struct frame *frame);

uint32_t subject_of_sample(struct subjects *subjects, const struct sample *sample);

// One that stands for no code, such as "[self]".
uint32_t subject_of_remark(struct subjects *subjects, const char *remark);

// Names the threads, processes, CPUs, labels or values, once all samples have been seen.
void subjects_finish(struct subjects *subjects);

// An order that depends only on what the subjects are.
int subjects_compare(const struct subjects *subjects, uint32_t left, uint32_t right);
