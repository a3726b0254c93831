// What a program asks of a pipeline.
#pragma once

#include "libtrace/locate/finder.h"
#include "libtrace/read/reader.h"

// What becomes of spans: see model/span.h.
enum span_use {
    SPANS_IGNORED,
    SPANS_COUNTED, // only for each recording's `lived` and `ran`
    SPANS_PASSED,  // they are given with event 0, for a stream
    SPANS_AS_WAIT,
    SPANS_AS_WALL,
};

struct pipeline_options {
    // Picks the reader for an input, or returns NULL with an error. formats/open.h has one.
    const struct input_format *(*format_of)(struct input *input, struct error *error);
    struct search_options search; // its listener hears from every stage
    enum lookup_depth depth;      // with LOOKUP_NONE nothing is named or downloaded
    // Whether to look again for what an earlier run did not find. If not, a stream's findings
    // stand.
    bool searches_again;
    struct text_list labels; // each KEY=VALUE, set on every recording
    bool names_with_samples; // name each sample's locations before it is given, not just at the end
    bool names_threads;      // look for the names that Python gave them, even with LOOKUP_NONE
    bool finds_gaps; // work out `skips_caller`, which takes the unwind info of every location
    bool finds_function_starts; // of code without a name; a stream always has them
    bool shortens_names;        // functions lose their template arguments
    enum span_use spans;
    bool keeps_fields;  // samples have their payloads; the next two imply it
    const char *field;  // if set, samples without this field are left out
    const char *weight; // the same, and its value is their period
    bool writes_stream; // the samples go into a stream, which wants pipeline_suspended
    const struct recording_window *window; // of the only input; may be NULL
};
