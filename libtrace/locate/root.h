// Paths inside another machine's root.
#pragma once

// Where `path` leads for a process whose root is `root`: neither ".." nor a symbolic link leaves
// it. Returns a path on this machine that the caller frees, or NULL with errno set.
char *root_resolve(const char *root, const char *path);
