// Opening files whose names come from untrusted input.
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#include "libtrace/base/buffer.h"
#include "libtrace/base/error.h"

// Opens a regular file for reading. Returns -1 and sets errno, to ENODEV for anything that is not
// a regular file: opening a FIFO would hang, and opening a device can have effects.
int file_open_regular(const char *path, struct stat *status);

// Adds all of a regular file, even one that states no size as in /proc. False with errno set.
bool file_read(const char *path, struct buffer *content);

// A file without a name in $TMPDIR, or else in /var/tmp, as /tmp is often memory. -1 on failure.
int file_create_temporary(struct error *error);

// Writes all of the bytes. False with errno set.
bool file_write(int descriptor, const void *bytes, size_t size);
