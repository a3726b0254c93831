// A tool's output: standard output, or a file that is replaced only when all of it is written.
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

// NULL and "-" are standard output. It fails the tool if the file cannot be made, or if binary
// output would go to a terminal.
FILE *output_open(const char *path, bool binary);

// Whether the path stands for an open descriptor, as /dev/stderr does. Such a file is appended to,
// since it is the shell's to replace and not ours.
bool output_names_descriptor(const char *path);

// If the output is a regular file, takes from it what a file with this mode and group would not let
// others do. Call it before the bytes that must be kept from them are written.
void output_restrict(FILE *out, mode_t mode, gid_t group);

// The width of the terminal that the output goes to; 0 if it is none, or does not say.
unsigned output_columns(FILE *out);

// Fails the tool if a write has failed.
void output_check(FILE *out);

// Flushes and checks the output, and puts the file in its place.
void output_commit(FILE *out);

// A standard descriptor that is closed stays unusable, but no file that we open gets its number,
// and with it our messages.
void output_hold_standard_descriptors(void);
