// The way to the files of a recorded process that is still running on this host, which may be in a
// container or may have been deleted. The caller frees the results, and checks what it finds there.
#pragma once

#include "libtrace/model/trace.h"

// "/proc/PID/root", if that can be entered and the process has other mounts than we do; else NULL.
char *live_process_root(const struct trace *trace, const struct module *module, int32_t pid);

// The path in /proc/PID/map_files of the module's first mapping, if the process still has that.
char *live_process_mapping(const struct trace *trace, const struct module *module);
