#include "libtrace/cache/cache_settings.h"

#include <ctype.h>
#include <string.h>

static bool parse_size(const char *text, uint64_t *bytes) {
    static const char units[] = "KMGT";
    char *end;
    double size = strtod(text, &end);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    for (const char *each = units; unit && each <= unit; each++)
        size *= 1000;
    if (!isdigit((unsigned char)*text) || end[unit != NULL] || size > 1e18)
        return false;
    *bytes = (uint64_t)size;
    return true;
}

bool cache_from_environment(struct cache *cache, struct arena *arena, struct error *error) {
    const char *size = getenv("TRACE_CACHE_SIZE"), *caches = getenv("XDG_CACHE_HOME"),
               *home = getenv("HOME");
    if (!parse_size(size && *size ? size : "1G", &cache->limit))
        return error_set(error, "TRACE_CACHE_SIZE takes a size such as 500M or 2G, not '%s'", size);
    // The XDG specification says to ignore a relative path.
    AUTO_FREE char *directory = caches && *caches == '/' ? allocate_format("%s/tracesym", caches)
                                : home && *home == '/' ? allocate_format("%s/.cache/tracesym", home)
                                                       : NULL;
    cache->directory =
        directory && cache->limit ? arena_copy(arena, directory, strlen(directory)) : NULL;
    return true;
}
