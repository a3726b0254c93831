#include "rivals.h"

#include "cpython.h"
#include "hook.h"
#include "threads.h"

#include <stdlib.h>

typedef PyObject *method(PyObject *module, PyObject *argument);

struct method_definition {
    const char *name;
    method *function;
    int flags;
};

enum { TAKES_ONE_ARGUMENT = 8 };

static method *set_trace, *set_trace_of_all, *activate_trampolines;

static bool is_set(const char *variable) {
    const char *value = getenv(variable);
    return value && *value && !(value[0] == '0' && !value[1]);
}

bool rivals_perf_is_asked_for(void) {
    PyObject *options = python.from_sys("_xoptions"), *flags = python.from_sys("flags");
    if (options && (python.dict_named_item(options, "perf") ||
                    (python.minor >= 13 && python.dict_named_item(options, "perf_jit"))))
        return true;
    return flags && python_integer(flags, "ignore_environment") == 0 &&
           (is_set("PYTHONPERFSUPPORT") ||
            (python.minor >= 13 && is_set("PYTHON_PERF_JIT_SUPPORT")));
}

static void note_tracer(PyObject *tracer) {
    bool is_traced = (char *)tracer != python.none;
    if (is_traced != this_thread.is_traced)
        (is_traced ? hook_step_aside : hook_come_back)();
    this_thread.is_traced = is_traced;
}

static PyObject *on_set_trace(PyObject *module, PyObject *tracer) {
    note_tracer(tracer);
    return set_trace(module, tracer);
}

static PyObject *on_set_trace_of_all(PyObject *module, PyObject *tracer) {
    note_tracer(tracer);
    return set_trace_of_all(module, tracer);
}

static PyObject *on_activate_trampolines(PyObject *module, PyObject *backend) {
    hook_step_aside();
    return activate_trampolines(module, backend);
}

// The function object stays the same, and so does all that a program can see of it.
static void wrap(const char *name, method *wrapper, method **original) {
    PyObject *function = python.from_sys(name);
    if (!function || *original)
        return;
    struct method_definition *definition =
        ((struct method_definition **)function)[python.header_words];
    if (definition->flags != TAKES_ONE_ARGUMENT)
        return;
    *original = definition->function;
    definition->function = wrapper;
}

void rivals_watch(void) {
    wrap("settrace", on_set_trace, &set_trace);
    wrap("_settraceallthreads", on_set_trace_of_all, &set_trace_of_all);
    wrap("activate_stack_trampoline", on_activate_trampolines, &activate_trampolines);
}
