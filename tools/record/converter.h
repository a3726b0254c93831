// The process that turns perf's output into the stream. It is a process of its own so that no
// failure of it, such as a full disk, takes the program's parent away.
#pragma once

#include <signal.h>

#include "tools/record/command_lines.h"

struct converter {
    pid_t pid; // 0 once it has ended
    int status;
    int recording;                   // takes perf's output
    int program_end;                 // closing it lets the converter remove the program's maps
    struct recording_window *window; // in memory that both processes share
};

// Returns once the output is open, or exits as the converter did. The caller has its signals
// blocked, and so has the converter.
struct converter converter_start(struct tool *tool, const struct plan *plan,
                                 const struct settings *settings);

// Takes its status if it has ended, or with `waits` when it has.
void converter_reap(struct converter *converter, bool waits);

// Ends it without a word, and leaves the output as it was.
void converter_cancel(struct converter *converter);
