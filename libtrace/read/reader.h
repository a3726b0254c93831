// The read stage: what the reader of each format implements. A reader sees its input's bytes and
// nothing else of the host. It adds to the trace the names and facts that its records refer to.
#pragma once

#include "libtrace/base/listener.h"
#include "libtrace/model/trace.h"
#include "libtrace/read/input.h"
#include "libtrace/read/record.h"

// When a recording that is still being made began and ended, on CLOCK_MONOTONIC, or 0. Its records
// do not show that if all of its threads were waiting then.
struct recording_window {
    _Atomic uint64_t start, end;
};

// Outlives the reader.
struct reader_context {
    struct trace *trace;
    struct input *input;
    struct listener listener;
    bool is_rewritten; // the samples go into a new stream, which lacks what the reader skips
    bool wants_switches, wants_fields;     // without these a reader may leave them out
    const struct recording_window *window; // may be NULL
};

// A reader adds a recording for each that its input holds. When the input goes wrong after `open`,
// it gives every record that it can, and says so with reader_note_damage.
struct input_format {
    // Whether the input is in this format. It may peek, but not skip.
    bool (*recognizes)(struct input *input);
    // NULL with an error that does not name the file, and with no recording added.
    void *(*open)(const struct reader_context *context, struct error *error);
    // False at the end.
    bool (*next)(void *reader, struct record *record);
    void (*close)(void *reader);
    // The time of the recording's last record, or 0. It may read all of the input, and be NULL.
    uint64_t (*last_time)(void *reader);
};

// Adds a recording that came from the context's input.
recording_id reader_add_recording(const struct reader_context *context);

// Marks a recording as not whole. Its first damage is the one reported.
void reader_note_damage(const struct reader_context *context, recording_id recording,
                        const char *format, ...) __attribute__((format(printf, 3, 4)));

// Sets the host, and the label that goes with it.
void reader_set_host(struct trace *trace, recording_id recording, string_id host);
