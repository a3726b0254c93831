// What the reader of a format gives to open.c.
#pragma once

#include "formats/source.h"
#include "libtrace/model/trace.h"
#include "libtrace/unwind/unwinder.h"

// Outlives the reader.
struct reader_context {
    struct trace *trace;
    struct source *source;
    struct unwinder *unwinder;
    void (*notice)(const char *message); // for what the user should hear but costs no samples
    void (*live)(bool is_live);          // see reader_set_live; may be NULL
};

// A reader adds a recording for each that its input holds. When the input goes wrong after `open`,
// it gives every sample that it can, and says so with reader_note_damage.
struct format {
    // Whether the source is in this format. It may peek, but not skip.
    bool (*recognizes)(struct source *source);
    // NULL with an error that does not name the file, and with no recording added.
    void *(*open)(const struct reader_context *context, struct error *error);
    // False at the end.
    bool (*next)(void *reader, struct sample *sample);
    // The unfinished walk of the last sample, or NULL. Valid until `next`. May itself be NULL.
    const struct kept_snapshot *(*kept)(void *reader);
    void (*close)(void *reader);
    // Whether `next` unwinds snapshots with this run's files, and does not pass on earlier walks.
    bool unwinds;
};

// Adds a recording that came from the context's source.
recording_id reader_add_recording(const struct reader_context *context);

// Marks a recording as not whole. Its first damage is the one reported.
void reader_note_damage(const struct reader_context *context, recording_id recording,
                        const char *format, ...) __attribute__((format(printf, 3, 4)));

// Sets the host, and the label that goes with it.
void reader_set_host(struct trace *trace, recording_id recording, string_id host);

// Says whether a running profiler may be behind the source.
void reader_set_live(const struct reader_context *context, bool is_live);
