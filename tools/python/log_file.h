// A file in /tmp that is named after the process, and only grows. Its bytes are also kept in
// memory, from where the child of a fork gets a whole file of its own, and a write that failed is
// made up for with the next.
#pragma once

#include <stddef.h>
#include <sys/stat.h>
#include <sys/types.h>

// Set the first three fields, and zero the rest.
struct log_file {
    const char *prefix, *suffix; // around the pid
    int descriptor;              // -1
    char path[48];               // the last that was given to the system
    pid_t pid;
    struct stat identity;
    char *bytes;
    size_t length, capacity, written;
};

// A file left by an earlier process with the same pid is emptied; one that this process wrote
// before an exec is continued. Returns null, or why the file cannot be written.
const char *log_file_open(struct log_file *file);
void log_file_close(struct log_file *file);

// Room for that many more bytes, to be filled before the next flush. Null if memory ran out.
char *log_file_extend(struct log_file *file, size_t size);

// Writes what this process's file lacks, opening it if need be.
void log_file_flush(struct log_file *file);
