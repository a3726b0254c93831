// A debug file's entry in the cache: the ranges of its units, and a digest of each unit. Only a
// file with compressed DWARF gets one, since any other is mapped and read where it was sampled.
#pragma once

#include "libtrace/cache/cache.h"
#include "libtrace/symbolize/unit_reader.h"

struct unit_range {
    uint64_t start, end;
    uint64_t unit; // from 1
};

// Which unit has which addresses, and where each is: in .debug_info, or in the cache's entry.
struct unit_directory {
    ARRAY(uint64_t) places;
    ARRAY(struct unit_range) ranges; // in the file's order
};

void unit_directory_deinit(struct unit_directory *directory);

enum index_state {
    INDEX_ABSENT,
    INDEX_OPEN,
    INDEX_UNWANTED, // the file is small or not compressed, or an earlier run failed to digest it
};

// With INDEX_OPEN it has set the last three.
enum index_state debug_index_open(const struct cache *cache, const struct binary *binary,
                                  struct cache_entry *entry, struct unit_directory *directory,
                                  struct address_range *code);

// False if the root block is malformed, or says that there is no index.
bool debug_index_read_root(struct cursor root, struct unit_directory *directory,
                           struct address_range *code);

// Digests every unit on the pool, and returns whether the cache now has the entry.
bool debug_index_write(const struct cache *cache, const struct binary *binary,
                       const struct debug_files *files, const struct unit_directory *directory,
                       struct pool *pool);
