// Decides which samples go on, with which event and period: the options `spans`, `field` and
// `weight`.
#pragma once

#include "libtrace/pipeline/options.h"

struct admission {
    struct trace *trace;
    const struct pipeline_options *options;
    string_id field, weight;
    event_id derived; // `wait` or `wall`, once an input has what it takes
    bool has_told_of_negative;
    size_t recordings_seen, events_seen;
};

void admission_init(struct admission *admission, struct trace *trace,
                    const struct pipeline_options *options);

// Whether a sample with this payload, which may be NULL, has the fields that were asked for.
bool admission_has_fields(const struct admission *admission, const struct payload *payload);

// For a sample that has them. False if it is a span that is not wanted.
bool admission_admit(struct admission *admission, struct sample *sample);

// Brings the derived event up to date with the recordings and events so far.
void admission_update(struct admission *admission);
