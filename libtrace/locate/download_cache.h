// The cache that we share with other debuginfod clients. Only files that were checked enter it,
// and a miss is never remembered, since the library cannot tell it from a passing failure.
#pragma once

#include "libtrace/locate/download_worker.h"
#include "libtrace/model/reason.h"

// Where libdebuginfod keeps it. The caller frees these two.
char *download_cache_directory(void);
char *download_cache_path(const char *cache, const struct worker_request *request);

// Makes the directory and those above it. False with errno set.
bool download_cache_create(const char *cache);

// REASON_FOUND if the file is what was requested; else why not, with a detail. A download that
// `is_new` is checked more thoroughly than one in the cache.
enum reason download_check(const char *path, const struct worker_request *request, bool is_new,
                           struct error *detail);

// Moves a download to its path in the cache. False with errno set.
bool download_cache_store(const char *download, const char *path);

// The last part of a request's URL.
const char *artifact_name(enum artifact artifact);

// How the detail starts for the right file with damage inside it.
extern const char download_damaged_inside[];
