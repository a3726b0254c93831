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

    // The options that trace-record takes for `add`. If NULL, `add` goes through --perf-option.
    const char *own;
    bool is_own_default; // trace-record, given `own`, makes all of these changes by itself

    // For a recording that has all this already, or has the word `hopeless_with`: the next thing to
    // try, or why nothing helps.
    const char *otherwise, *hopeless_with;
};

// Fills the empty `out` with a command that is safe to paste into a shell. False, with nothing
// added, if `recorded` is neither a `perf record` nor a `trace-record`, or the edit is to a program
// that it did not start.
bool perf_command_edit(struct buffer *out, const char *recorded, struct perf_edit edit);

// The same for the trace-record that does what an edited `perf record` would. False if there is
// none.
bool perf_command_shorten(struct buffer *out, const char *recorded, struct perf_edit edit);

// Whether the command shows that the edit, which is not empty, was made already.
bool perf_command_follows(const char *recorded, struct perf_edit edit);

bool perf_command_is_own(const char *recorded);

// Whether it recorded processes that were running, and did not start them.
bool perf_command_attaches(const char *recorded);

// The value that one of these options of a `perf record` last had, or NULL. The caller frees it.
char *perf_command_value(const char *recorded, const char *names);
