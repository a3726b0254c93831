// What we know of Linux distributions: where their perf and their debug files are.
#pragma once

#include <stdbool.h>

struct distribution {
    const char *id; // as in os-release(5)
    const char *install_perf;
    const char *debuginfod; // NULL if it runs no server
    // An apt source for debug packages is this, the release's code name, and that. NULL without
    // apt.
    const char *apt_start, *apt_end;
};

// Takes an ID, or several with spaces between them. NULL if it knows none.
const struct distribution *distribution_named(const char *ids);

// Whether the path is where a distribution puts its programs and libraries.
bool path_is_of_system(const char *path);
