// The running processes that -p names.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "libtrace/base/array.h"

// How often to ask whether they run. perf does not notice their end while its own command runs.
enum { ATTACHED_CHECK_MS = 100 };

struct attached {
    ARRAY(pid_t) pids;
};

// `list` has commas, or is NULL. Exits if one of them cannot be recorded.
void attached_init(struct attached *attached, const char *list);
void attached_deinit(struct attached *attached);

// Whether any of them still does.
bool attached_run(const struct attached *attached);
