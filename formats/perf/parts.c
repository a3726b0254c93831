#include "formats/perf/parts.h"

#include <errno.h>

#include "libtrace/base/text.h"

void perf_parts_deinit(struct perf_parts *parts) {
    ARRAY_EACH(each, &parts->list) {
        struct perf_part *part = *each;
        perf_records_deinit(&part->records);
        source_deinit(&part->source);
        free(part->path);
        free(part);
    }
    array_deinit(&parts->list);
}

static struct perf_part *add_part(struct perf_parts *parts) {
    struct perf_part *part = NEW(struct perf_part);
    source_init_memory(&part->source, "", NULL, 0);
    perf_records_init(&part->records, &part->source, UINT64_MAX);
    array_push(&parts->list, part);
    return part;
}

// Takes over the path.
static struct perf_part *add_file(struct perf_parts *parts, char *path, struct error *error) {
    struct perf_part *part = add_part(parts);
    part->path = path;
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        error_set(error, "not a regular file");
    } else if (source_open(&part->source, path, error)) {
        // There is a file for each CPU, which may be more than can be open at once.
        source_close_descriptor(&part->source);
        return part;
    }
    part->ended = true;
    error_prefix(error, "%s", text_base_name(path));
    return NULL;
}

struct perf_part *perf_parts_add_first(struct perf_parts *parts, struct source *input,
                                       struct error *error) {
    if (!S_ISDIR(input->status.st_mode) || !input->path) {
        struct perf_part *part = add_part(parts);
        part->records.source = input;
        return part;
    }
    struct perf_part *part = add_file(parts, allocate_format("%s/data", input->path), error);
    if (!part)
        error_prefix(error, "a directory, but not one made by perf record --threads");
    return part;
}

bool perf_parts_add_threads(struct perf_parts *parts, struct error *error) {
    const char *first = parts->list.items[0]->records.source->path;
    for (unsigned number = 0; first; number++) {
        char *path = allocate_format("%s.%u", first, number);
        if (access(path, F_OK) != 0 && errno == ENOENT) {
            free(path);
            break;
        }
        if (!add_file(parts, path, error))
            return false;
    }
    return true;
}

struct perf_part *perf_parts_next(const struct perf_parts *parts) {
    struct perf_part *next = NULL;
    ARRAY_EACH(part, &parts->list)
        if (!(*part)->ended && (!next || (*part)->latest < next->latest))
            next = *part;
    return next;
}
