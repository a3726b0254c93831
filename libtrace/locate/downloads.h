// Gets files from debuginfod servers, many at a time and in bounded time. All servers are asked for
// a file at once, and the first that sends it wins.
#pragma once

#include "libtrace/locate/download_worker.h"
#include "libtrace/locate/finder.h"

struct download_failure {
    char *place; // a URL without credentials, or a path in the cache
    enum reason outcome;
    char *detail;
};

struct download {
    enum { DOWNLOAD_PENDING, DOWNLOAD_DONE, DOWNLOAD_FAILED } state;
    char *path; // in the cache

    // Of the cache when offline, else by server. Once it has failed, all are filled in.
    ARRAY(struct download_failure) failures;

    struct worker_request request;
    size_t rank;
};

struct downloads *downloads_create(const struct search_options *options);

// Takes NULL too.
void downloads_destroy(struct downloads *downloads);

// Looks in the cache, and otherwise queues the file, unless it was requested before. Lower ranks
// are asked for first. The result lives as long as `downloads`.
const struct download *downloads_request(struct downloads *downloads,
                                         const struct worker_request *request, size_t rank);

// Works until one more download is no longer pending. There must be one that is.
void downloads_await_one(struct downloads *downloads);

// Ends the workers and the progress line, when nothing is pending.
void downloads_rest(struct downloads *downloads);
