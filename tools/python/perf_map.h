// Writes /tmp/perf-PID.map. The text is also kept in memory, from where the child of a fork gets a
// whole map of its own, and a write that failed is made up for with the next.
#pragma once

#include <stddef.h>

// Opens this process's map. One left by an earlier process with the same pid is emptied; one that
// this process wrote before an exec is continued. Returns null, or why the map cannot be written.
const char *perf_map_open(void);
void perf_map_close(void);

// The path last given to the system by perf_map_open.
const char *perf_map_path(void);

// Adds a line and flushes.
void perf_map_add(const void *address, size_t size, const char *name);

// Writes the lines that this process's map lacks, opening it if need be.
void perf_map_flush(void);
