// The kernel's descriptions of tracepoints, which perf copies into a recording.
#pragma once

#include "libtrace/base/error.h"
#include "libtrace/model/trace.h"

struct tracepoint {
    string_id name; // "sched:sched_switch"
    string_id format;
    uint32_t long_size;
};

// Zeroed, it is empty.
struct tracepoints {
    ARRAY(struct tracepoint) list;
    struct map by_id; // index + 1
};

void tracepoints_deinit(struct tracepoints *tracepoints);

// Takes in perf's tracing data. False if that is damaged; what came before the damage is kept.
bool tracepoints_read(struct tracepoints *tracepoints, struct trace *trace, struct cursor data);

// NULL if none has that id, which is an event's config.
const struct tracepoint *tracepoints_find(const struct tracepoints *tracepoints, uint64_t id);

typedef ARRAY(struct field) field_list;

// Adds the fields that a format lists. False if one cannot be read, or the list would get longer
// than `most`.
bool tracepoint_read_fields(struct trace *trace, const char *format, uint32_t long_size,
                            size_t most, field_list *fields);
