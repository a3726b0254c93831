#include "tools/cli/cache_settings.h"

#include <ctype.h>

#include "libtrace/base/text.h"
#include "tools/cli/message.h"

static uint64_t parse_size(const char *text) {
    static const char units[] = "KMGT";
    char *end;
    double size = strtod(text, &end);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    for (const char *each = units; unit && each <= unit; each++)
        size *= 1000;
    if (!isdigit((unsigned char)*text) || end[unit != NULL] || size > 1e18)
        fail_usage("TRACE_CACHE_SIZE takes a size such as 500M or 2G, not '%s'", text);
    return (uint64_t)size;
}

struct cache cache_from_environment(struct arena *arena) {
    const char *size = getenv("TRACE_CACHE_SIZE"), *caches = getenv("XDG_CACHE_HOME"),
               *home = getenv("HOME");
    struct cache cache = {.limit = parse_size(size && *size ? size : "1G")};
    // The XDG specification says to ignore a relative path.
    AUTO_FREE char *directory = caches && *caches == '/' ? allocate_format("%s/tracesym", caches)
                                : home && *home == '/' ? allocate_format("%s/.cache/tracesym", home)
                                                       : NULL;
    if (directory && cache.limit)
        cache.directory = arena_copy(arena, directory, strlen(directory));
    return cache;
}
