// The cache's directory: private to its user, and bounded.
#pragma once

#include "libtrace/cache/cache.h"

#define CACHE_ENTRY_SUFFIX ".index"
#define CACHE_UNFINISHED_SUFFIX ".unfinished"

// -1 if there is none, or if it is not this user's alone.
int cache_directory_open(const struct cache *cache, bool creates);

// Removes what killed runs left, and then the entries that were used longest ago until all fits.
// `replaced` is the name of an entry that is about to go, and does not count.
void cache_directory_trim(int directory, uint64_t limit, const char *replaced);
