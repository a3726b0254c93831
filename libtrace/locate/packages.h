// Which distribution a machine runs, and which of its packages hold the sampled files.
#pragma once

#include "libtrace/model/distribution.h"
#include "libtrace/model/trace.h"

// `root` is "" for this machine's. NULL if the distribution is not known.
const struct distribution *packages_distribution(const char *root);

// Sets `package` and `release` of the system's modules that have no debug info and whose code was
// found under the root. Only dpkg's lists are read, and only for a module that is the
// leaf of half a percent of the samples; any other gets just the release.
void packages_find(struct trace *trace, const char *root, const uint64_t *stack_samples,
                   size_t stack_limit);
