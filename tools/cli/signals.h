// How a tool meets signals. None leaves an unfinished output file behind.
#pragma once

// A closed pipe ends the tool quietly; an interrupt ends it with a message. A mapped file that has
// shrunk reads as zeroes, where it would have crashed the tool.
void signals_install(const char *program);

// Ctrl-C on `perf record -o - | TOOL` is meant for perf. From here on, the first interrupt gives
// the input a few seconds to end; signals_input_ended stops that clock.
void signals_expect_interrupt(void);
void signals_input_ended(void);
