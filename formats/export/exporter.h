// What the writer of a format gives to trace-export.
#pragma once

#include <stdio.h>

#include "libtrace/analyze/view.h"
#include "libtrace/base/listener.h"
#include "libtrace/base/text.h"

struct exporter {
    bool binary;
    bool one_event; // the format's readers would add up different events
    bool has_fields;

    void *(*create)(const struct trace *trace, struct view_options options);
    // Takes the samples of all events. Their locations need no names yet.
    void (*add)(void *writer, const struct sample *sample);
    // Once the trace is symbolized. `event` counts only with `one_event`, and is 0 for all that
    // there are. A failure to write shows in ferror(out).
    void (*write)(void *writer, event_id event, const struct listener *listener, FILE *out);
    void (*destroy)(void *writer);
};

// See trace-export(1).
extern const struct exporter pprof_exporter, perf_script_exporter, speedscope_exporter;
