// The files of a recording. `perf record --threads` makes a directory: "data" has the header, and
// each "data.N" has the records of one thread of perf.
#pragma once

#include "formats/perf/header.h"

struct perf_part {
    struct perf_records records;
    uint64_t latest; // the time of the last record that was read
    bool ended;
    struct input input; // unused if the part is the input that the user named
    char *path;
};

// Zeroed, it is empty.
struct perf_parts {
    ARRAY(struct perf_part *) list;
};

void perf_parts_deinit(struct perf_parts *parts);

// Adds the part that has the header: the input itself, or the "data" in it.
struct perf_part *perf_parts_add_first(struct perf_parts *parts, struct input *whole,
                                       struct error *error);

// Adds the "data.N" beside the first part.
bool perf_parts_add_threads(struct perf_parts *parts, struct error *error);

// The part that is furthest behind in time, or NULL when all have ended.
struct perf_part *perf_parts_next(const struct perf_parts *parts);
