// The one way that every tool gets its samples: from any number of inputs in any format, unwound
// and symbolized.
#pragma once

#include "libtrace/resolve/resolver.h"

struct input_options {
    struct resolver_options resolver;
    struct text_list labels; // each KEY=VALUE, set on every recording
    bool names_with_samples; // name each sample's locations before it is given, not just at the end
    bool keeps_snapshots;    // the tool writes a stream, so it wants input_kept
    void (*live)(bool is_live); // see reader_set_live. May be NULL
};

// The options outlive the input. NULL with an error if they name something unusable.
struct input *input_create(struct trace *trace, struct pool *pool,
                           const struct input_options *options, struct error *error);
void input_destroy(struct input *input);

// Sets the files to read, where "-" is standard input. It may be called again after their end.
void input_start(struct input *input, const char *const *paths, size_t count);

// False at the end, and then every location has its finding. An input that cannot be read, or only
// in part, leaves a recording with `damage`, and the next one is read.
bool input_next(struct input *input, struct sample *sample);

// The unfinished walk of the last sample, or NULL.
const struct kept_snapshot *input_kept(const struct input *input);

// Whether not one of the last input_start's files could be opened as a recording.
bool input_failed(const struct input *input);

struct resolver *input_resolver(const struct input *input);

// How many samples have been read of an event.
uint64_t input_event_samples(const struct input *input, event_id event);
