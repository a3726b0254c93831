// Tells the Python interpreter's files from others, by their names.
#pragma once

enum python_file {
    NOT_PYTHON,         // which includes extension modules
    PYTHON_INTERPRETER, // a CPython executable or its libpython
    PYTHON_HOOK,        // the library that trace-python loads into one
};

enum python_file python_file_of(const char *path);
