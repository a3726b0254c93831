#include "libtrace/locate/live_process.h"

#include <inttypes.h>
#include <stdio.h>

#include "libtrace/base/text.h"
#include "libtrace/locate/identity.h"

char *live_process_root(const struct trace *trace, const struct module *module, int32_t pid) {
    AUTO_FREE char *mounts = allocate_format("/proc/%" PRId32 "/ns/mnt", pid);
    struct stat theirs, ours;
    if (!identity_is_this_host(trace, module) || stat(mounts, &theirs) != 0 ||
        stat("/proc/self/ns/mnt", &ours) != 0 || theirs.st_ino == ours.st_ino)
        return NULL;
    return allocate_format("/proc/%" PRId32 "/root", pid);
}

// Lines are "START-END PERMISSIONS OFFSET DEVICE INODE PATH". The address, offset and name show
// that it is the recorded process, and not a later one with its pid.
char *live_process_mapping(const struct trace *trace, const struct module *module) {
    const struct first_mapping *first = &module->first_mapping;
    AUTO_FREE char *path = allocate_format("/proc/%" PRId32 "/maps", first->pid);
    FILE *maps = first->pid > 0 && identity_is_this_host(trace, module) ? fopen(path, "re") : NULL;
    if (!maps)
        return NULL;
    const char *name = text_base_name(trace_text(trace, module->facts.path));
    AUTO_FREE char *line = NULL;
    char *found = NULL;
    for (size_t room = 0; !found && getline(&line, &room, maps) > 0;) {
        char *rest;
        uint64_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);
        uint64_t offset = strtoull(strchrnul(rest + 1, ' '), &rest, 16);
        if (start < first->range.end && end > first->range.start &&
            start - offset == first->range.start - first->offset && strstr(rest, name))
            found = allocate_format("/proc/%" PRId32 "/map_files/%" PRIx64 "-%" PRIx64, first->pid,
                                    start, end);
    }
    fclose(maps);
    return found;
}
