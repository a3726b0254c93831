// Puts the files of sampled modules into a bundle, and keeps account of what is not there.
#pragma once

#include "formats/bundle/sampled.h"
#include "formats/bundle/store.h"
#include "libtrace/source/source_search.h"

enum remark_kind {
    REMARK_NO_FILE,
    REMARK_NO_KERNEL,
    REMARK_NO_MAP,
    REMARK_NO_DEBUG_FILE,
    REMARK_NO_DWZ,
    REMARK_NO_DWO,
    REMARK_NO_SOURCE,
    REMARK_SOURCE_CHANGED,
    REMARK_UNCHECKED,
    REMARK_OWN_BOOT,
    REMARK_CONFLICT,
    REMARK_AMBIGUOUS,
    REMARK_FAILED, // each subject is an error's message
    REMARK_KIND_COUNT
};

// The caller sets the first two fields and zeroes the rest.
struct gathering {
    struct bundle_store *store;
    struct resolver *resolver;
    struct interner remarks[REMARK_KIND_COUNT]; // what each is about
    struct map binaries_split;                  // those whose split DWARF is done
    struct interner listing_paths;
    ARRAY(struct buffer) listings; // by number in listing_paths
};

void gathering_deinit(struct gathering *gathering);

// Code, debug files, kernel listings, perf maps and jitdumps.
void gather_module(struct gathering *gathering, const struct sampled_module *module,
                   struct pool *pool);

// The files that its sampled frames name. `sources` outlives the store.
void gather_sources(struct gathering *gathering, const struct sampled_module *module,
                    struct source_search *sources);

// For the files of this directory.

void gathering_remark(struct gathering *gathering, enum remark_kind kind, const char *subject);

// Puts the entry under the name STEM ENDING, and remarks on a failure.
enum entry_outcome gathering_put(struct gathering *gathering, const char *stem, const char *ending,
                                 struct bundle_entry entry);

// Whether this run or another has put such an entry.
bool gathering_has(const struct gathering *gathering, const char *stem, const char *ending);

// An entry that takes the place of a poorer copy of the file.
struct bundle_entry entry_of_elf_file(const struct elf_file *file);

void gather_binary(struct gathering *gathering, const struct sampled_module *sampled,
                   struct pool *pool);
void gather_split_dwarf(struct gathering *gathering, const struct module *module,
                        const struct binary *binary, const char *stem, struct pool *pool);
