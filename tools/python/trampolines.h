// Trampolines: identical copies of a few instructions that only call their last argument. Each has
// an address of its own and a name in the perf map, and so marks the native stack with a Python
// function. They are never freed, so an address has one name for the life of the process.
#pragma once

#include "cpython.h"

#include <stdbool.h>

typedef PyObject *trampoline(void *first, void *second, void *third, evaluator *callee);

// Whether the process may make memory executable, which SELinux and seccomp filters can forbid.
bool trampolines_allowed(void);

// The trampoline named py::FUNCTION:FILE, made on first use, so that eval in a loop needs only
// one. Null if memory ran out.
trampoline *trampoline_named(const char *function, const char *file);
