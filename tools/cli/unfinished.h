// The temporary file that takes the output's place once all of it is written.
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

// Makes it beside the path, for its owner alone. Returns its descriptor, or -1 with errno set.
// `existing` is the file at the path, or NULL.
int unfinished_create(const char *path, const struct stat *existing);

// In the end it gets the permissions of the existing file, or else of a new one, less those
// withheld.
void unfinished_withhold(mode_t permissions);
void unfinished_set_mode(int descriptor);

// Puts it in its place, if there is one. False with errno set.
bool unfinished_commit(void);

// Removes it, if there is one. A signal handler may call this.
void unfinished_discard(void);
