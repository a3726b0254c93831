// What the user asked of trace-record.
#pragma once

#include "libtrace/base/text.h"

struct request {
    char **program; // ends with NULL, which is all that it has under -p
    const char *pids, *call_graph, *duration, *perf_data;
    struct text_list events, perf_options;
    unsigned frequency; // 0 if it is ours to pick
    bool wall, dry_run;
};
