// Runs one recording: starts the converter, the program and perf, moves perf's bytes, and passes
// signals on, until all three have ended.
#pragma once

#include "tools/record/command_lines.h"
#include "tools/record/program.h"

// Returns the exit status, unless a signal ended the program: then it dies of the same.
// `seconds` is 0 for no limit.
int supervise(struct tool *tool, struct plan *plan, const struct settings *settings,
              const struct inherited_signals *inherited, double seconds);
