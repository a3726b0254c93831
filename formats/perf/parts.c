#include "formats/perf/parts.h"

#include "libtrace/base/text.h"

static void destroy_part(struct perf_part *part) {
    perf_records_deinit(&part->records);
    input_deinit(&part->input);
    free(part->path);
    free(part);
}

void perf_parts_deinit(struct perf_parts *parts) {
    ARRAY_EACH(part, &parts->list)
        destroy_part(*part);
    array_deinit(&parts->list);
}

static struct perf_part *add_part(struct perf_parts *parts) {
    struct perf_part *part = NEW(struct perf_part);
    input_init_memory(&part->input, "", NULL, 0);
    perf_records_init(&part->records, &part->input, UINT64_MAX);
    array_push(&parts->list, part);
    return part;
}

// Takes over the path. A part that cannot be read is added too, as one that has ended.
static bool add_file(struct perf_parts *parts, char *path, bool *is_absent, struct error *error) {
    struct perf_part *part = add_part(parts);
    part->path = path;
    part->ended = !input_open_part(&part->input, path, is_absent, error);
    if (part->ended)
        error_prefix(error, "%s", text_base_name(path));
    return !part->ended;
}

struct perf_part *perf_parts_add_first(struct perf_parts *parts, struct input *whole,
                                       struct error *error) {
    if (!S_ISDIR(whole->status.st_mode) || !whole->path) {
        struct perf_part *part = add_part(parts);
        part->records.input = whole;
        return part;
    }
    bool is_absent;
    if (add_file(parts, allocate_format("%s/data", whole->path), &is_absent, error))
        return parts->list.items[0];
    error_prefix(error, "a directory, but not one made by perf record --threads");
    return NULL;
}

bool perf_parts_add_threads(struct perf_parts *parts, struct error *error) {
    const char *first = parts->list.items[0]->records.input->path;
    if (!first)
        return true;
    bool is_absent;
    struct error failure;
    for (unsigned number = 0;
         add_file(parts, allocate_format("%s.%u", first, number), &is_absent, &failure); number++)
        continue;
    if (!is_absent)
        return error_set(error, "%s", failure.message);
    destroy_part(parts->list.items[--parts->list.count]);
    return true;
}

struct perf_part *perf_parts_next(const struct perf_parts *parts) {
    struct perf_part *next = NULL;
    ARRAY_EACH(part, &parts->list)
        if (!(*part)->ended && (!next || (*part)->latest < next->latest))
            next = *part;
    return next;
}
