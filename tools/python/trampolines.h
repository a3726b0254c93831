// Trampolines: identical copies of a few instructions that only call their fourth argument. Each
// has an address of its own and a name in the logs, and so marks the native stack with a Python
// function. They are never freed, so an address has one name for the life of the process.
#pragma once

#include "line_table.h"

#include <stdbool.h>

// It keeps `bytecode` in its frame, where a copy of the stack has it.
typedef PyObject *trampoline(void *first, void *second, void *third, evaluator *callee,
                             const void *bytecode);

// Whether the process may make memory executable, which SELinux and seccomp filters can forbid.
bool trampolines_allowed(void);

// The trampoline named py::FUNCTION:FILE for code with these lines, made on first use, so that eval
// in a loop needs only one. Null if memory ran out. The logs must be locked.
trampoline *trampoline_named(const char *function, const char *file, struct line_table lines);
