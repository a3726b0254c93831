// The line of each instruction in a code object, in one form for all versions.
#pragma once

#include "cpython.h"

#include <stdint.h>

struct line_run {
    uint32_t end;  // the offset in the bytecode, in bytes, where the next run starts
    uint32_t line; // 0 for code that has none
};

// The caller frees `runs`. It is empty if the lines cannot be had.
struct line_table {
    struct line_run *runs;
    size_t count, capacity;
};

struct line_table line_table_of(PyObject *code);

// The address of the first instruction, or null.
const void *bytecode_of(PyObject *code);
