// What the process tells of its code: /tmp/tracesym-PID.log, as trace-python(1) describes it, and
// /tmp/perf-PID.map for perf's sake. Other libraries may overwrite the latter.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Guards the logs and the trampolines, since Python may run without a lock of its own, and LLVM
// does. Nothing of Python's may be called while it is held.
void logs_lock(void);
void logs_unlock(void);

// Returns null, or why the file at `path` cannot be written.
const char *logs_open(const char **path);
void logs_close(void);
bool logs_are_open(void);

// Set in the child of a fork, which has no files until logs_catch_up. That waits for the child's
// first Python call, so that a fork on the way to exec leaves none.
extern bool logs_are_behind;
void logs_catch_up(void);

// The lock must be held for these.
void logs_add_function(const void *trampoline, size_t size, const char *name, const void *lines,
                       size_t lines_size);
void logs_add_thread(const char *name);
void logs_add_object(const void *bytes, size_t size);
void logs_add_to_map(uintptr_t address, size_t size, const char *name);
