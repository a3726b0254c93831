// The runtimes and languages that we know: how each is told, what makes it name its code, and what
// to advise its users.
#pragma once

#include "libtrace/diagnose/perf_command.h"
#include "libtrace/model/python.h"
#include "libtrace/model/trace.h"

// Advice without a full stop, and the same as a change to the command, which may be empty.
struct remedy {
    const char *advice;
    struct perf_edit edit;
};

// A variable that trace-record sets.
struct runtime_setting {
    const char *variable, *value;
    const char *synonym; // another variable that can say the same; may be NULL
    bool holds_flags;    // ours are then added to the user's
};

enum runtime_files { WRITES_MAP = 1, WRITES_DUMP = 2, WRITES_V8_LOG = 4, WRITES_AT_EXIT = 8 };

// Patterns are those of fnmatch(3). Any text but the name may be NULL.
struct runtime {
    const char *name;
    const char *files;       // a pattern for the names of the files that hold it
    enum python_file python; // or this
    const char *functions; // or, for a compiled language, a pattern for functions that only it has

    struct runtime_setting settings[2]; // the first asks for its map
    unsigned writes;                    // what they make it write
    const char *sign;                   // in a command line, shows that a map was asked for

    struct remedy map;         // how to get names for its generated code, if it has any
    const char *gap;           // why its map may lack an address, and what to do
    struct remedy lines;       // how to get lines for that code
    struct remedy reuse;       // what to do where its map reuses addresses
    struct remedy precompiled; // how to get names for its files that are not ELF

    // The frames that stand for any interpreted function: "*" for all in its files. `stubs` is for
    // other generated code that is not the user's.
    const char *interpreter, *stubs;
    struct remedy interpreted;

    struct remedy frame_pointers; // how to keep them
    bool keeps_frame_pointers;
    const char *debug_info, *folding; // how to build with names and lines, and without folded code
};

// Goes through the table from NULL to NULL.
const struct runtime *runtime_next(const struct runtime *previous);

// From 1; 0 for NULL.
uint32_t runtime_number(const struct runtime *runtime);

// NULL for none.
const struct runtime *runtime_of_file(const char *path);
const struct runtime *runtime_of_function(const char *name);

// What is built with a C compiler, and any code of which nothing else is known.
extern const struct runtime *const c_language;

struct runtime_match {
    const struct runtime *runtime; // NULL if none is known
    const char *file;              // the path that gave it away
};

// The likeliest generator of a MODULE_JIT, by the files that its process had loaded; and the
// likeliest after `previous`.
// `memo` may be NULL. If not, it starts empty, and saves work over many processes.
struct runtime_match runtime_of(const struct trace *trace, module_id module, struct map *memo);
struct runtime_match runtime_after(const struct trace *trace, module_id module,
                                   const struct runtime *previous);

// Whether the process was told to write a map.
bool runtime_was_asked(const struct trace *trace, module_id module, const struct runtime *runtime);

// Whether a Python process was run so as to make Python frames. `jit` is 0 if it generated no code.
bool python_was_set_up(const struct trace *trace, recording_id recording, module_id jit);
