// Which files are worth a download. A module waits for one file before it decides on the next, so
// its attempts are in one order however the servers answer. A download is recorded by its path in
// the cache alone, which is also what the next run finds.
#include <stdio.h>

#include "libtrace/locate/download_cache.h"
#include "libtrace/locate/downloads.h"
#include "libtrace/locate/search.h"

enum step { STEP_DEBUG_FILE, STEP_EXECUTABLE, STEP_ALTERNATE, STEP_COUNT };

struct download_job {
    struct search *search;
    size_t rank;
    enum step step;
};

static bool can_download(struct finder *finder) {
    if (!finder->options->servers.count && !finder->options->offline)
        return false;
    if (!finder->downloads)
        finder->downloads = downloads_create(finder->options);
    return true;
}

static bool wants_debug_file(const struct search *search, unsigned needs) {
    // A kernel's debug file runs to hundreds of megabytes, and the vdso's is in the same package.
    if (search->found.kallsyms || (search->module->facts.kind == MODULE_VDSO && search->found.code))
        return false;
    if ((needs & NEED_LINES) && !(search->content & HAS_DWARF))
        return true;
    if ((needs & NEED_SYMBOLS) && !search->found.symbols)
        return true;
    return (needs & NEED_CODE) && search->found.code && !module_is_kernel(search->module) &&
           !search->found.debug && !(search->content & HAS_EH_FRAME);
}

// The executable is worth a download if there is no debug file, as it may have symbols; and also if
// the debug file alone cannot turn offsets into addresses.
static bool wants_executable(const struct search *search, unsigned needs) {
    const struct binary *found = &search->found;
    if (found->code)
        return false;
    if (module_is_kernel(search->module))
        return (needs & NEED_CODE) || (!found->kallsyms && !found->symbols);
    return (needs & NEED_CODE) || !found->symbols || !binary_knows_layout(found);
}

// The ID in a file is whole, where the recorded one may be cut.
static struct spellings spellings_for(const struct search *search) {
    const struct elf_file *file = search->found.code ?: search->found.symbols;
    bool is_known = file && *file->build_id && !search->wants_alternate;
    return build_id_spellings(is_known ? file->build_id : search->build_id);
}

static void record_failure(struct search *search, const struct download_failure *failure) {
    search_record(search, failure->place, failure->outcome, failure->detail);
    if (failure->detail && text_starts_with(failure->detail, download_damaged_inside) &&
        !search->wants_alternate)
        search->found.has_damaged_copy = true;
}

// Returns false while the download is pending.
static bool obtain(const struct download_job *job, enum artifact artifact) {
    struct search *search = job->search;
    struct spellings spellings = spellings_for(search);
    const struct download *failed[MAX_SPELLINGS];
    for (size_t i = 0; i < spellings.count; i++) {
        struct worker_request request = {.artifact = artifact, .id = spellings.items[i]};
        const struct download *download =
            downloads_request(search->finder->downloads, &request, job->rank);
        if (download->state == DOWNLOAD_DONE)
            search_try(search, NULL, 0, "%s", download->path);
        if (download->state != DOWNLOAD_FAILED)
            return download->state == DOWNLOAD_DONE;
        failed[i] = download;
    }
    for (size_t i = 0; i < spellings.count; i++)
        ARRAY_EACH(failure, &failed[i]->failures)
            record_failure(search, failure);
    return true;
}

static bool take_step(const struct download_job *job, unsigned needs) {
    struct search *search = job->search;
    if (job->step == STEP_ALTERNATE)
        return !(needs & NEED_LINES) || !search_turn_to_alternate(search) ||
               obtain(job, ARTIFACT_DEBUG_FILE);
    const struct elf_file *debug = search->found.debug;
    bool is_over = job->step == STEP_DEBUG_FILE
                       ? !wants_debug_file(search, needs) || obtain(job, ARTIFACT_DEBUG_FILE)
                       : !wants_executable(search, needs) || obtain(job, ARTIFACT_EXECUTABLE);
    if (search->found.debug != debug)
        places_search_alternate(search);
    return is_over;
}

// Returns whether the module has nothing left to download.
static bool advance(struct download_job *job, unsigned needs) {
    for (; job->step < STEP_COUNT; job->step++) {
        bool is_over = take_step(job, needs);
        search_publish(job->search);
        if (!is_over)
            return false;
    }
    return true;
}

bool finder_fetch(struct finder *finder, const module_id *modules, size_t count, unsigned needs) {
    if (!count || !needs || !can_download(finder))
        return false;
    AUTO_FREE struct download_job *jobs = allocate_zeroed(count, sizeof *jobs);
    AUTO_FREE const void **before = allocate_zeroed(count, sizeof *before);
    for (size_t i = 0; i < count; i++) {
        before[i] = finder_find(finder, modules[i]);
        jobs[i] = (struct download_job){.search = finder->searches.items[modules[i]], .rank = i};
    }
    for (bool is_waiting = true; is_waiting;) {
        is_waiting = false;
        for (size_t i = 0; i < count; i++)
            is_waiting |= !advance(&jobs[i], needs);
        if (is_waiting)
            downloads_await_one(finder->downloads);
    }
    downloads_rest(finder->downloads);
    for (size_t i = 0; i < count; i++)
        if (jobs[i].search->published != before[i])
            return true;
    return false;
}

const char *finder_fetch_source(struct finder *finder, module_id module, const char *path) {
    if (path[0] != '/' || strlen(path) >= PATH_MAX || !can_download(finder))
        return NULL;
    finder_find(finder, module);
    struct spellings spellings = spellings_for(finder->searches.items[module]);
    if (!spellings.count)
        return NULL;
    struct worker_request request = {.artifact = ARTIFACT_SOURCE, .id = spellings.items[0]};
    snprintf(request.source, sizeof request.source, "%s", path);
    const struct download *download = downloads_request(finder->downloads, &request, 0);
    while (download->state == DOWNLOAD_PENDING)
        downloads_await_one(finder->downloads);
    downloads_rest(finder->downloads);
    return download->state == DOWNLOAD_DONE ? download->path : NULL;
}
