// Where the user's cache is, and how large it may get.
#pragma once

#include "libtrace/base/arena.h"
#include "libtrace/base/error.h"
#include "libtrace/cache/cache.h"

// The directory's name lives in the arena. False if TRACE_CACHE_SIZE is no size.
bool cache_from_environment(struct cache *cache, struct arena *arena, struct error *error);
