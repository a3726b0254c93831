// A recording as commands, for people.
#pragma once

#include "tools/cli/tool.h"
#include "tools/record/plan.h"
#include "tools/record/settings.h"

// Adds the pipe of perf and trace-symbolize that makes the same recording, quoted for a shell.
void command_line_add_pipe(struct buffer *out, const struct tool *tool, struct plan *plan,
                           const struct settings *settings);

// Adds the request as a stream stores it, with the rate that was picked. Remedies start from this.
void command_line_add_request(struct buffer *out, const struct tool *tool, const struct plan *plan);
