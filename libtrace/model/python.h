// Tells the files of Python's interpreter and of its programs from others, by their names.
#pragma once

#include "libtrace/model/trace.h"

enum python_file {
    NOT_PYTHON,         // which includes extension modules
    PYTHON_INTERPRETER, // a CPython executable or its libpython
    PYTHON_HOOK,        // the library that trace-python loads into one
};

enum python_file python_file_of(const char *path);

// Whether the process behind a MODULE_JIT had loaded such a file, or got it through a fork.
bool python_file_is_loaded(const struct trace *trace, module_id jit, enum python_file kind);

// Whether the path is that of Python or Cython source.
bool python_source_is_named(const char *path);

// Whether source is the user's: not the standard library, an installed package, a launcher in a bin
// directory, or code that was made from a string.
bool python_source_is_own(const char *path);
