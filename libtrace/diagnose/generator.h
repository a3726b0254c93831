// The code generators that we know, and what makes each list its code for perf.
#pragma once

#include "libtrace/diagnose/perf_command.h"
#include "libtrace/model/python.h"
#include "libtrace/model/trace.h"

struct generator {
    const char *name;
    const char *files;       // a pattern for the names of the files that hold it
    enum python_file python; // takes the place of `files` if that is NULL
    const char *advice;      // how to get a map
    const char *gap;  // why its map may lack an address, and what to do; NULL if nothing is known
    const char *sign; // in a command line, shows that a map was asked for; may be NULL
    struct perf_edit map;     // the advice as a change to the command; all NULL if it is none
    const char *lines_advice; // how to get lines; may be NULL
    struct perf_edit lines;
};

struct generator_match {
    const struct generator *generator; // NULL if none is known
    const char *file;                  // the path that gave it away
};

// The likeliest generator of a MODULE_JIT, by the files that its process had loaded; and the
// likeliest after `previous`.
// `memo` may be NULL. If not, it starts empty, and saves work over many processes.
struct generator_match generator_of(const struct trace *trace, module_id module, struct map *memo);
struct generator_match generator_after(const struct trace *trace, module_id module,
                                       const struct generator *previous);

// From 1; 0 for NULL.
uint32_t generator_number(const struct generator *generator);

// Whether the process was told to write a map.
bool generator_was_asked(const struct trace *trace, module_id module,
                         const struct generator *generator);

// Whether a Python process was run so as to make Python frames. `jit` is 0 if it generated no code.
bool python_was_set_up(const struct trace *trace, recording_id recording, module_id jit);
