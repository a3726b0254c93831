// The part of CPython's C interface that this library calls, declared by hand so that one build
// serves every version. It is looked up at run time, as a program may load Python with dlopen.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

typedef struct PyObject PyObject;
typedef struct PyInterpreterState PyInterpreterState;

struct builtin_module {
    const char *name;
    PyObject *(*init)(void);
};

// A frame evaluator (PEP 523) takes (frame, throwflag) up to 3.8 and (thread, frame, throwflag)
// from 3.9. Arguments travel in registers, so passing three words along serves both.
typedef PyObject *evaluator(void *first, void *second, void *third);

// Each row has the name that we use, CPython's, and what it is a pointer to.
#define PYTHON_INTERFACE(ROW)                                                                      \
    ROW(inittab, "PyImport_Inittab", struct builtin_module *)                                      \
    ROW(object_type, "PyBaseObject_Type", char)                                                    \
    ROW(code_type, "PyCode_Type", char)                                                            \
    ROW(none, "_Py_NoneStruct", char)                                                              \
    ROW(version, "Py_GetVersion", const char *(void))                                              \
    ROW(at_exit, "Py_AtExit", int(void (*)(void)))                                                 \
    ROW(release, "Py_DecRef", void(PyObject *))                                                    \
    ROW(enter_recursion, "Py_EnterRecursiveCall", int(const char *))                               \
    ROW(leave_recursion, "Py_LeaveRecursiveCall", void(void))                                      \
    ROW(bytes_data, "PyBytes_AsString", char *(PyObject *))                                        \
    ROW(bytes_size, "PyBytes_Size", ssize_t(PyObject *))                                           \
    ROW(dict_item, "PyDict_GetItem", PyObject *(PyObject *, PyObject *))                           \
    ROW(dict_named_item, "PyDict_GetItemString", PyObject *(PyObject *, const char *))             \
    ROW(clear_error, "PyErr_Clear", void(void))                                                    \
    ROW(fetch_error, "PyErr_Fetch", void(PyObject **, PyObject **, PyObject **))                   \
    ROW(restore_error, "PyErr_Restore", void(PyObject *, PyObject *, PyObject *))                  \
    ROW(first_interpreter, "PyInterpreterState_Head", PyInterpreterState *(void))                  \
    ROW(next, "PyIter_Next", PyObject *(PyObject *))                                               \
    ROW(to_long, "PyLong_AsLong", long(PyObject *))                                                \
    ROW(from_unsigned, "PyLong_FromUnsignedLong", PyObject *(unsigned long))                       \
    ROW(call_method, "PyObject_CallMethod",                                                        \
        PyObject *(PyObject *, const char *, const char *, ...))                                   \
    ROW(attribute, "PyObject_GetAttrString", PyObject *(PyObject *, const char *))                 \
    ROW(from_sys, "PySys_GetObject", PyObject *(const char *))                                     \
    ROW(tuple_item, "PyTuple_GetItem", PyObject *(PyObject *, ssize_t))                            \
    ROW(tuple_size, "PyTuple_Size", ssize_t(PyObject *))                                           \
    ROW(encode, "PyUnicode_AsEncodedString", PyObject *(PyObject *, const char *, const char *))   \
    ROW(code_of_frame, "PyUnstable_InterpreterFrame_GetCode", PyObject *(void *))                  \
    ROW(evaluate, "_PyEval_EvalFrameDefault", evaluator)                                           \
    ROW(get_evaluator, "_PyInterpreterState_GetEvalFrameFunc", evaluator *(PyInterpreterState *))  \
    ROW(set_evaluator, "_PyInterpreterState_SetEvalFrameFunc",                                     \
        void(PyInterpreterState *, evaluator *))

// What a version lacks is null.
extern struct cpython {
#define ROW(name, symbol, type) __typeof__(type) *name; // NOLINT(bugprone-macro-parentheses)
    PYTHON_INTERFACE(ROW)
#undef ROW
    int minor;           // the N of 3.N, or -1 for another major version
    size_t header_words; // at the start of every object; 0 until the interpreter runs
} python;

// Fills `python` from a handle of dlopen's. False if that has no CPython.
bool python_find(void *library);

// These two clear the error. The first gives -1 on failure; the second a copy for the caller to
// free, or null.
long python_integer(PyObject *object, const char *attribute);
char *python_text(PyObject *object, const char *attribute);
