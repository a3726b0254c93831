// Where the user's cache is, and how large it may get.
#pragma once

#include "libtrace/base/arena.h"
#include "libtrace/cache/cache.h"

// Exits on a TRACE_CACHE_SIZE that is no size. The directory's name lives in the arena.
struct cache cache_from_environment(struct arena *arena);
