// Goes through the units of a binary that are split off into .dwo files or packages. All are taken,
// not only the sampled ones: a bundle also serves other recordings, and debuggers.
#pragma once

#include "libtrace/pipeline/pipeline.h"
#include "libtrace/symbolize/split_dwarf.h"

// The binary has a debug file. `visit` gets each unit whether it was found or not.
void split_units_visit(const struct pipeline *pipeline, const struct module *module,
                       const struct binary *binary, struct pool *pool,
                       void (*visit)(void *context, const struct split_unit *unit), void *context);
