// Turns the command that made a recording into the one that would make a better recording.
#pragma once

#include "libtrace/base/text.h"

// Any of these may be NULL. They are our own texts, and go into the command as they are.
struct perf_edit {
    const char *drop; // options of perf record, without dashes, separated by spaces: "g call-graph"
    const char *add;  // options to add
    bool lacks_kernel; // the recording does, as an ordinary user's does

    // These change how the program is started.
    const char *environment;     // "NAME=VALUE"
    const char *wrapper;         // a command to run it under
    const char *program;         // a pattern for its name, if program_options suit only some
    const char *program_options; // to go right after its name
};

// Fills the empty `out` with a command that is safe to paste into a shell. False, with nothing
// added, if `recorded` is not a `perf record`, or the edit is to a program that perf did not start.
bool perf_command_edit(struct buffer *out, const char *recorded, struct perf_edit edit);

// The value that one of these options of a `perf record` last had, or NULL. The caller frees it.
char *perf_command_value(const char *recorded, const char *names);
