// The program that is recorded. It is our child and not perf's, because perf would send it SIGTERM
// on Ctrl-C, and its standard output to standard error.
#pragma once

#include <signal.h>

#include "tools/record/settings.h"

// What trace-record itself was started with.
struct inherited_signals {
    sigset_t blocked, ignored;
};

struct inherited_signals inherited_signals_get(void);

struct program {
    pid_t pid; // 0 if there is none, or once it has ended
    int status;
    int release, failure;
};

// Makes its process, which waits until it is released, and ends quietly if we do before that.
struct program program_hold(char **words, const struct settings *settings,
                            const struct inherited_signals *signals);

// False if it could not be started. It has then said why, and ends with 126 or 127.
bool program_release(struct program *program);

// Takes its status if it has ended, or with `waits` when it has.
void program_reap(struct program *program, bool waits);

// If a signal ended it, ends this process with the same.
void program_repeat_death(const struct program *program);
