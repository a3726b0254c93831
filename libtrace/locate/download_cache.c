#include "libtrace/locate/download_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "libtrace/locate/candidate.h"
#include "libtrace/locate/integrity.h"

const char download_damaged_inside[] = "damaged inside, in its ";

const char *artifact_name(enum artifact artifact) {
    static const char *const names[] = {"debuginfo", "executable", "source"};
    return names[artifact];
}

static const char *setting(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

char *download_cache_directory(void) {
    const char *chosen = setting("DEBUGINFOD_CACHE_PATH");
    if (chosen)
        return allocate_format("%s", chosen);
    const char *home = setting("HOME") ?: "";
    char *old_style = allocate_format("%s/.debuginfod_client_cache", home);
    if (access(old_style, F_OK) == 0)
        return old_style;
    free(old_style);
    const char *caches = setting("XDG_CACHE_HOME");
    return caches ? allocate_format("%s/debuginfod_client", caches)
                  : allocate_format("%s/.cache/debuginfod_client", home);
}

// Each version of the library spells the name of a source file differently, so we have our own.
char *download_cache_path(const char *cache, const struct worker_request *request) {
    if (request->artifact != ARTIFACT_SOURCE)
        return allocate_format("%s/%s/%s", cache, request->id.hex,
                               artifact_name(request->artifact));
    return allocate_format("%s/%s/source-%016" PRIx64, cache, request->id.hex,
                           (uint64_t)XXH64(request->source, strlen(request->source), 0));
}

bool download_cache_create(const char *cache) {
    AUTO_FREE char *path = allocate_format("%s/", cache);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (mkdir(path, 0700) != 0 && errno != EEXIST)
            return false;
    }
    return true;
}

enum reason download_check(const char *path, const struct worker_request *request, bool is_new,
                           struct error *detail) {
    struct stat status;
    error_set(detail, "%s", "");
    if (stat(path, &status) != 0 ||
        !status.st_size) // other clients remember a miss as an empty file
        return REASON_ABSENT;
    if (request->artifact == ARTIFACT_SOURCE)
        return REASON_FOUND;
    enum reason outcome;
    struct elf_file *file = candidate_open(path, &outcome, detail);
    if (!file)
        return outcome;
    unsigned wanted = request->artifact == ARTIFACT_EXECUTABLE
                          ? HAS_CODE
                          : HAS_SYMTAB | HAS_DWARF | HAS_DWARF_STRINGS | HAS_DEBUG_FRAME;
    if (!candidate_has_build_id(file, request->id.hex, detail))
        outcome = REASON_OTHER_BUILD;
    else if (!(candidate_content(file) & wanted))
        outcome = REASON_NO_CONTENT;
    const char *damaged = outcome == REASON_FOUND ? integrity_check(file, is_new) : NULL;
    if (damaged) {
        outcome = REASON_NOT_ELF;
        error_set(detail, "%s%s", download_damaged_inside, damaged);
    }
    elf_file_close(file);
    return outcome;
}

// libdebuginfod gives a download the server's mtime. We set a new one, because other clients delete
// old files from the cache.
bool download_cache_store(const char *download, const char *path) {
    AUTO_FREE char *copy = allocated(strdup(path));
    utimensat(AT_FDCWD, download, NULL, 0);
    return download_cache_create(dirname(copy)) && rename(download, path) == 0;
}
