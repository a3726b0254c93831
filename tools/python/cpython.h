// The part of CPython's C interface that this library calls, declared by hand so that one build
// serves every version. The references are weak: the dynamic linker leaves null whatever the
// process lacks, which in a process that is not Python is everything.
#pragma once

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

#define WEAK __attribute__((weak, visibility("default")))

// NOLINTBEGIN(bugprone-reserved-identifier)
WEAK extern struct builtin_module *PyImport_Inittab;
WEAK extern void *PyBaseObject_Type[], *PyCode_Type[];

WEAK const char *Py_GetVersion(void);
WEAK int Py_AtExit(void (*function)(void));
WEAK void Py_DecRef(PyObject *object);
WEAK char *PyBytes_AsString(PyObject *bytes);
WEAK void PyErr_Clear(void);
WEAK void PyErr_Fetch(PyObject **type, PyObject **value, PyObject **traceback);
WEAK void PyErr_Restore(PyObject *type, PyObject *value, PyObject *traceback);
WEAK PyInterpreterState *PyInterpreterState_Head(void);
WEAK long PyLong_AsLong(PyObject *number);
WEAK PyObject *PyObject_CallFunction(PyObject *callable, const char *format, ...);
WEAK PyObject *PyObject_GetAttrString(PyObject *object, const char *name);
WEAK PyObject *PySys_GetObject(const char *name);
WEAK PyObject *PyTuple_GetItem(PyObject *tuple, ssize_t index);
WEAK ssize_t PyTuple_Size(PyObject *tuple);
WEAK PyObject *PyUnicode_AsEncodedString(PyObject *text, const char *encoding, const char *errors);

WEAK evaluator _PyEval_EvalFrameDefault;

// From 3.9.
WEAK evaluator *_PyInterpreterState_GetEvalFrameFunc(PyInterpreterState *interpreter);
WEAK void _PyInterpreterState_SetEvalFrameFunc(PyInterpreterState *interpreter, evaluator *hook);
// NOLINTEND(bugprone-reserved-identifier)

// Only PyPy has this.
WEAK int pypy_main_startup(int argc, char **argv);
