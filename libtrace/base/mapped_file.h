// Files mapped into memory. If one shrinks meanwhile, what it lost reads as zeroes, where the
// kernel would kill the process with SIGBUS. The owner checks the file's size after reading.
//
// This takes a handler for SIGBUS, which is installed for as long as any file is mapped. It passes
// on every signal that is not about those files.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Zeroed, nothing is mapped.
struct mapped_file {
    void *bytes;
    size_t size;
    struct guarded_range *range;
};

// For a library, which must leave signals alone. From here on, such a file raises SIGBUS.
void mapped_files_go_unguarded(void);

// Writes, if they are allowed, do not reach the file. False with errno set.
bool mapped_file_init(struct mapped_file *file, int descriptor, size_t size, bool writable);
void mapped_file_deinit(struct mapped_file *file);
