// Runs the installed perf: briefly, to ask what it can do, and then to record.
#pragma once

#include <sys/types.h>

#include "libtrace/base/text.h"

// Whether perf succeeds with these arguments, which end with NULL. What it prints replaces `said`,
// which may be NULL. False with errno ENOENT if there is no perf.
bool perf_succeeds(const char *const *arguments, struct buffer *said);

struct perf_process {
    pid_t pid;
    int recording; // what it writes
    int ready;     // gives a byte once the events are on, or ends if perf does
    int stop;      // closing it ends the recording
    int messages;
};

// `options` are those of perf record, and name the processes. perf gets a session of its own, so
// that no signal from the terminal cuts the recording short.
struct perf_process perf_start(const struct text_list *options);

// Does nothing the second time.
void perf_stop(struct perf_process *perf);

// Waits for its end, puts what it printed in `said`, and returns whether it succeeded.
bool perf_finish(struct perf_process *perf, struct buffer *said);

// Repeats perf's words on standard error, without its list of options.
void perf_repeat(struct buffer *said);
