// Names Python's code objects, and remembers for each the trampoline of that name.
#pragma once

#include "cpython.h"
#include "trampolines.h"

#include <stdbool.h>

// Call once for each start of the interpreter. False if its objects cannot be inspected.
bool code_objects_init(int minor);

// The words at the start of every object: two, or four in a build that traces references.
size_t object_header_words(void);

// Null if memory ran out. Leaves errno and an exception in flight as they were.
trampoline *code_trampoline(PyObject *code);
