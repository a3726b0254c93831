// How a tool meets signals. None leaves an unfinished output file behind.
#pragma once

#include <stdbool.h>

// A closed pipe ends the tool quietly; an interrupt ends it with a message.
void signals_install(const char *program);

// Ctrl-C on `perf record -o - | TOOL | TOOL` is meant for perf. While one is expected, the first
// interrupt lets the input run to its end: for as long as that takes if it came from the terminal,
// where the user can press again, and otherwise for a few seconds.
void signals_expect_interrupt(bool expected);

// Ends the tool if an interrupt was put off, for when the input did not come to a good end.
void signals_deliver_interrupt(void);
