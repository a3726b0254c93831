// What a tool says on standard error, as "tool: file: what is wrong; what to do", and how it exits
// early. Messages are made printable, so they may quote a recording.
#pragma once

#include <stdbool.h>
#include <stdio.h>

enum exit_status { EXIT_DONE, EXIT_FAILED, EXIT_USAGE, EXIT_INCOMPLETE };

// From here on, running out of memory is a message too.
void message_set_program(const char *name);
void message_set_quiet(bool quiet);

// -q silences `note`, but not `complain`.
void note(const char *format, ...) __attribute__((format(printf, 1, 2)));
void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

// Shows a line in place of the last, on a terminal only. "" clears it.
void show_progress(const char *line);

// These discard an unfinished output file.
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void fail_usage(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void leave(enum exit_status status);

// Whether to colour what goes to a stream: it is a terminal, and NO_COLOR is not set.
bool wants_colour(FILE *stream);
