// Writes the entries of a bundle. Each appears whole or not at all, whatever other runs are doing,
// and no symbolic link inside the bundle is followed.
#pragma once

#include <time.h>

#include "libtrace/base/map.h"
#include "libtrace/locate/elf_file.h"

enum entry_outcome {
    ENTRY_WRITTEN,
    ENTRY_KEPT,     // the one that was there is as good
    ENTRY_CONFLICT, // the one that was there is another, and stays
    ENTRY_FAILED,
};

struct bundle_entry {
    const char *name; // relative to the bundle
    struct cursor bytes;
    struct timespec modified;    // zero for now
    mode_t withheld;             // the permissions that it must not have
    const struct elf_file *file; // where `bytes` are mapped from, or NULL
    bool bytes_stay;             // they outlive the store, so entries that share them share a file

    // Whether the entry replaces the regular file at `path`, as ENTRY_WRITTEN; or why not.
    enum entry_outcome (*compare)(const struct bundle_entry *entry, const char *path);
};

// Makes the directory a bundle, if it is not one yet. NULL with an error.
struct bundle_store *bundle_store_open(const char *directory, struct error *error);
void bundle_store_close(struct bundle_store *store);

enum entry_outcome bundle_store_put(struct bundle_store *store, const struct bundle_entry *entry,
                                    struct error *error);

// Where an entry is, or would be. The caller frees it.
char *bundle_store_path(const struct bundle_store *store, const char *name);

// Removes the entry that is being written, if one is. A signal handler may call it.
void bundle_store_discard(const struct bundle_store *store);

struct bundle_tally {
    size_t added, kept;
    uint64_t bytes_added;
};

struct bundle_tally bundle_store_tally(const struct bundle_store *store);

// For `compare`: ENTRY_KEPT if the file starts with the entry, ENTRY_WRITTEN if the entry starts
// with the file and goes on, or else ENTRY_CONFLICT.
enum entry_outcome entry_compare_growing(const struct bundle_entry *entry, const char *path);

// For `compare`: any file will do that is not empty.
enum entry_outcome entry_compare_present(const struct bundle_entry *entry, const char *path);
