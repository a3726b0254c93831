// The paths on the recorded machine of the files that are missing here.
#pragma once

#include <stdio.h>

#include "libtrace/bundle/sampled.h"
#include "libtrace/source/source_search.h"

// The caller sets the first three fields and zeroes the rest.
struct wanted_paths {
    struct pipeline *pipeline;
    struct source_search *sources; // NULL if source files are not wanted
    bool debug_paths;              // also where debug files would be, if the target has them
    struct interner paths;
    struct interner refused; // those that a list of lines cannot hold safely
    bool lacks_kernel;
};

void wanted_paths_deinit(struct wanted_paths *wanted);

void wanted_paths_add(struct wanted_paths *wanted, const struct sampled_module *sampled);

// A line for each, in byte order.
void wanted_paths_write(const struct wanted_paths *wanted, FILE *out);
