// The temporary file that takes the output's place once all of it is written.
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

// Makes it beside the path, with the permissions of the `existing` file there, if that is not NULL.
// Returns its descriptor, or -1 with errno set.
int unfinished_create(const char *path, const struct stat *existing);

// Puts it in its place, if there is one. False with errno set.
bool unfinished_commit(void);

// Removes it, if there is one. A signal handler may call this.
void unfinished_discard(void);
