// Keeps between runs what is costly to derive. An entry is a file of blocks, which is mapped and
// used in place. Each block has a checksum, so only what is used is read. Nothing here reports an
// error: without the cache a run is only slower. Any thread may use it, and so may other processes.
#pragma once

#include <limits.h>
#include <stdatomic.h>

#include "libtrace/base/buffer.h"
#include "libtrace/base/cursor.h"
#include "libtrace/base/mapped_file.h"

struct cache {
    const char *directory; // NULL for no cache. It is made when it is first needed
    uint64_t limit;        // in bytes
};

// Zeroed, there is none.
struct cache_entry {
    struct mapped_file file;
    uint64_t seed;
    struct cursor root; // the block that leads to the others
};

// The key holds all that the entry depends on. False if there is none, or it is damaged.
bool cache_entry_open(struct cache_entry *entry, const struct cache *cache,
                      const struct buffer *key);
void cache_entry_close(struct cache_entry *entry);

// `place` is what cache_writer_add returned. The block starts at a multiple of 8. False if it is
// damaged.
bool cache_entry_block(const struct cache_entry *entry, uint64_t place, struct cursor *block);

struct cache_writer {
    const struct cache *cache;
    int directory, descriptor;
    char name[NAME_MAX], temporary[NAME_MAX];
    uint64_t seed, most;
    _Atomic uint64_t size;
    _Atomic bool is_too_large, has_failed;
};

// Starts an entry that may take up to `most` bytes. False if none can be written.
bool cache_writer_init(struct cache_writer *writer, const struct cache *cache,
                       const struct buffer *key, uint64_t most);

// Several threads may add at once. Returns the block's place, or 0 once anything has failed.
uint64_t cache_writer_add(struct cache_writer *writer, const struct buffer *block);

// Puts the entry in the place of any with its key, unless anything has failed or `root` is NULL,
// and removes those that were used longest ago until the cache fits its limit. Returns whether it
// did.
bool cache_writer_finish(struct cache_writer *writer, const struct buffer *root);
