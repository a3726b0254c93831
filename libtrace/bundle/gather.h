// Puts the files of sampled modules into a bundle.
#pragma once

#include "libtrace/bundle/gathering.h"
#include "libtrace/bundle/sampled.h"
#include "libtrace/source/source_search.h"

// Code, debug files, kernel listings, perf maps and jitdumps.
void gather_module(struct gathering *gathering, const struct sampled_module *module,
                   struct pool *pool);

// The files that its sampled frames name. `sources` outlives the store.
void gather_sources(struct gathering *gathering, const struct sampled_module *module,
                    struct source_search *sources);

// For the files of this directory.
void gather_binary(struct gathering *gathering, const struct sampled_module *sampled,
                   struct pool *pool);
void gather_split_dwarf(struct gathering *gathering, const struct module *module,
                        const struct binary *binary, const char *stem, struct pool *pool);
