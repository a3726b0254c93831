// Writes one JSON object about a whole input, for trace-json --info.
#pragma once

#include <stdio.h>

#include "libtrace/model/trace.h"

struct event_total {
    uint64_t samples, period;
};

// Zeroed, it has seen no samples.
struct json_info {
    ARRAY(struct event_total) events;
    uint64_t first_time, last_time;
    bool has_time;
};

void json_info_deinit(struct json_info *info);
void json_info_add(struct json_info *info, const struct sample *sample);
void json_info_write(struct json_info *info, const struct trace *trace, FILE *out);
