// The entry point of libtracesym-python.so, which trace-python preloads into every process of a
// command. In CPython it turns trampolines on as the interpreter starts; elsewhere it does nothing.
#include "cpython.h"
#include "hook.h"
#include "perf_map.h"
#include "trampolines.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { FIRST_WITH_HOOK = 6, FIRST_WITH_OWN_TRAMPOLINES = 12 };

static PyObject *(*init_posix)(void);
static bool started;

static void refuse(const char *subject, const char *reason) {
    dprintf(STDERR_FILENO, "trace-python: %s: %s; running without Python frames\n", subject,
            reason);
}

static void refuse_interpreter(const char *reason) {
    const char *version = Py_GetVersion();
    char subject[64];
    snprintf(subject, sizeof subject, "Python %.*s", (int)strcspn(version, " "), version);
    refuse(subject, reason);
}

// The N of 3.N, or -1 for another major version.
static int minor_version(void) {
    const char *version = Py_GetVersion();
    if (strncmp(version, "3.", 2) != 0)
        return -1;
    int minor = 0;
    for (const char *digit = version + 2; *digit >= '0' && *digit <= '9'; digit++)
        minor = minor * 10 + (*digit - '0');
    return minor;
}

static bool activate_own_trampolines(void) {
    PyObject *activate = PySys_GetObject("activate_stack_trampoline");
    PyObject *result = activate ? PyObject_CallFunction(activate, "s", "perf") : NULL;
    Py_DecRef(result);
    PyErr_Clear();
    return result != NULL;
}

static void start_trampolines(void) {
    if (!trampolines_allowed()) {
        refuse_interpreter("the system's security policy forbids making memory executable");
        return;
    }
    const char *problem = perf_map_open();
    if (problem) {
        refuse(perf_map_path(), problem);
        return;
    }
    int minor = minor_version();
    if (minor >= FIRST_WITH_OWN_TRAMPOLINES) {
        perf_map_close();
        if (!activate_own_trampolines())
            refuse_interpreter("this build has no support for perf trampolines");
    } else if (!hook_install(minor)) {
        perf_map_close();
        refuse_interpreter("this build does not export the frame-evaluation hook");
    }
}

// A program that embeds Python may finalize it and start it again.
static void allow_restart(void) {
    started = false;
}

static PyObject *start_then_init_posix(void) {
    if (!started) {
        started = true;
        Py_AtExit(allow_restart);
        start_trampolines();
    }
    return init_posix();
}

// The import system needs the built-in module posix, so every CPython initializes it, whatever
// its options, when the interpreter is usable and none of the program has run.
static bool wait_for_interpreter(void) {
    if (!&PyImport_Inittab)
        return false;
    for (struct builtin_module *module = PyImport_Inittab; module->name; module++) {
        if (strcmp(module->name, "posix") == 0) {
            init_posix = module->init;
            module->init = start_then_init_posix;
            return true;
        }
    }
    return false;
}

__attribute__((constructor)) static void recognize_interpreter(void) {
    if (pypy_main_startup)
        refuse("PyPy", "only CPython is supported");
    else if (!Py_GetVersion)
        return;
    else if (minor_version() < FIRST_WITH_HOOK)
        refuse_interpreter("3.6 or later is needed");
    else if (!wait_for_interpreter())
        refuse_interpreter("this build does not export its table of built-in modules");
}

// A program built with gcc's AddressSanitizer refuses to start behind a preloaded library, lest
// that replace malloc. This one replaces nothing.
// NOLINTBEGIN(bugprone-reserved-identifier)
__attribute__((visibility("default"))) const char *__asan_default_options(void);

const char *__asan_default_options(void) {
    return "verify_asan_link_order=0";
}
// NOLINTEND(bugprone-reserved-identifier)
