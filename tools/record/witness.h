// Tells a signal that was sent to trace-record alone, and must be passed on to the program, from
// one that the whole process group got, as from the terminal or from timeout. Nothing in a signal
// says which it is, so another process of the group is asked whether it got it too.
#pragma once

#include <signal.h>
#include <stdbool.h>

struct witness {
    pid_t pid;
    int questions, answers;
};

// Call it with the signals blocked, and before any pipe is made that must end.
struct witness witness_start(void);
bool witness_got(const struct witness *witness, int signal_number);
void witness_stop(struct witness *witness);
