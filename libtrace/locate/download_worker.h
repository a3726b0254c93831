// A child process that asks one debuginfod server for one file at a time.
//
// libdebuginfod takes its servers, cache and timeouts from the environment alone, cannot be
// interrupted while it looks up a host name, and files whatever it is sent in its cache. A child
// has an environment of its own, can be killed, and gets a private cache, from which only checked
// files move on.
#pragma once

#include <limits.h>
#include <stdint.h>
#include <sys/types.h>

#include "libtrace/base/error.h"
#include "libtrace/locate/build_id.h"

enum artifact { ARTIFACT_DEBUG_FILE, ARTIFACT_EXECUTABLE, ARTIFACT_SOURCE };

struct worker_request {
    enum artifact artifact;
    struct build_id id;
    char source[PATH_MAX];
};

// For each request the worker sends any number of progress reports, and then a final one.
struct worker_report {
    bool is_final;
    int64_t bytes;       // received so far
    int error;           // an errno, or 0
    int http_status;     // of a failure, if the library told it
    char path[PATH_MAX]; // where the file is, if there was no error
};

struct download_worker {
    pid_t pid; // 0 unless it runs
    int socket;
    char *directory;
};

// Loads libdebuginfod, which takes too long for every run to link it. The caller frees the result.
struct debuginfod_library *debuginfod_library_load(struct error *error);

// `urls` is the worker's DEBUGINFOD_URLS. Its private cache is made inside `cache`.
bool download_worker_start(struct download_worker *worker, const struct debuginfod_library *library,
                           const char *urls, const char *cache, struct error *error);

// Ends the worker at once, if it runs, and removes its private cache.
void download_worker_stop(struct download_worker *worker);

// If the worker has died, the next report says so.
void download_worker_ask(const struct download_worker *worker,
                         const struct worker_request *request);

// Call when the socket is readable.
void download_worker_read(const struct download_worker *worker, struct worker_report *report);
