// One run of putting files into a bundle, with its account of what could not be put there.
#pragma once

#include "libtrace/bundle/store.h"
#include "libtrace/pipeline/pipeline.h"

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
    struct pipeline *pipeline;
    struct interner remarks[REMARK_KIND_COUNT]; // what each is about
    struct map binaries_split;                  // those whose split DWARF is done
    struct interner listing_paths;
    ARRAY(struct buffer) listings; // by number in listing_paths
};

void gathering_deinit(struct gathering *gathering);

void gathering_remark(struct gathering *gathering, enum remark_kind kind, const char *subject);

// Puts the entry under the name STEM ENDING, and remarks on a failure.
enum entry_outcome gathering_put(struct gathering *gathering, const char *stem, const char *ending,
                                 struct bundle_entry entry);

// Whether this run or another has put such an entry.
bool gathering_has(const struct gathering *gathering, const char *stem, const char *ending);

// An entry that takes the place of a poorer copy of the file.
struct bundle_entry entry_of_elf_file(const struct elf_file *file);
