// A tool's output: standard output, or a file that is replaced only when all of it is written.
#pragma once

#include <stdbool.h>
#include <stdio.h>

// NULL and "-" are standard output. It fails the tool if the file cannot be made, or if binary
// output would go to a terminal.
FILE *output_open(const char *path, bool binary);

// Fails the tool if a write has failed.
void output_check(FILE *out);

// Flushes and checks the output, and puts the file in its place.
void output_commit(FILE *out);

// A standard descriptor that is closed stays unusable, but no file that we open gets its number,
// and with it our messages.
void output_hold_standard_descriptors(void);
