// The read stage: opens one input after another, and gives their records.
#pragma once

#include "libtrace/pipeline/options.h"

struct inputs {
    const struct pipeline_options *options;
    const char *const *paths; // those that have yet to be opened
    size_t paths_left;
    bool any_opened;

    struct pool *pool;
    uint64_t told; // 1 + the percentage that the listener last heard, or 0
    struct input input;
    struct reader_context context;
    const struct input_format *format;
    void *reader; // NULL between inputs
    recording_id labelled;
};

// It must not move afterwards.
void inputs_init(struct inputs *inputs, struct trace *trace, struct pool *pool,
                 const struct pipeline_options *options);

// Goes on to what follows the recording in the input at hand, or else to the next input. False if
// none is left. One that cannot be opened leaves a recording with `damage`, and has no records.
bool inputs_open_next(struct inputs *inputs);
void inputs_close(struct inputs *inputs);

// False at the end of the input at hand.
static inline bool inputs_read(struct inputs *inputs, struct record *record) {
    return inputs->reader && inputs->format->next(inputs->reader, record);
}

// The time of the last record of the recording at hand, or 0. It may take a pass over the input.
static inline uint64_t inputs_last_time(struct inputs *inputs) {
    return inputs->reader && inputs->format->last_time ? inputs->format->last_time(inputs->reader)
                                                       : 0;
}

// Whether the open input is a file that has become shorter. The second notes that damage.
bool inputs_have_shrunk(const struct inputs *inputs);
void inputs_close_truncated(struct inputs *inputs);

// Tells the listener how much of a file has been read. A pipe's pace is that of its writer.
void inputs_tell_progress(struct inputs *inputs);

// Sets the options' labels on the recordings that are new.
void inputs_label_recordings(struct inputs *inputs);
