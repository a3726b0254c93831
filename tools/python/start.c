// The entry point of libtracesym-python.so, which trace-python preloads into every process of a
// command. In CPython it turns trampolines on as the interpreter starts.
#include "hook.h"
#include "logs.h"
#include "old_glibc.h"
#include "rivals.h"
#include "trampolines.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

WITHOUT_VERSION(dladdr);
WITHOUT_VERSION(dlopen);

// Null unless the program was linked with CPython, or with PyPy.
__attribute__((weak, visibility("default"))) const char *Py_GetVersion(void);
__attribute__((weak, visibility("default"))) int pypy_main_startup(int argc, char **argv);

enum { FIRST_WITH_HOOK = 6, FIRST_WITH_OWN_TRAMPOLINES = 12 };

static PyObject *(*init_posix)(void);
static bool started, is_waiting_for_library;

static void refuse(const char *subject, const char *reason) {
    dprintf(STDERR_FILENO, "trace-python: %s: %s; running without Python frames\n", subject,
            reason);
}

static void refuse_interpreter(const char *reason) {
    const char *version = python.version();
    char subject[64];
    snprintf(subject, sizeof subject, "Python %.*s", (int)strcspn(version, " "), version);
    refuse(subject, reason);
}

static void start_trampolines(void) {
    bool has_rivals = python.minor >= FIRST_WITH_OWN_TRAMPOLINES;
    if (has_rivals && rivals_perf_is_asked_for())
        return;
    if (!trampolines_allowed()) {
        refuse_interpreter("the system's security policy forbids making memory executable");
        return;
    }
    const char *path, *problem = logs_open(&path);
    if (problem) {
        refuse(path, problem);
    } else if (!hook_install()) {
        logs_close();
        refuse_interpreter("this build does not export the frame-evaluation hook");
    } else if (has_rivals) {
        rivals_watch();
    }
}

// A program that embeds Python may finalize it and start it again.
static void allow_restart(void) {
    started = false;
}

static PyObject *start_then_init_posix(void) {
    if (!started) {
        started = true;
        python.at_exit(allow_restart);
        start_trampolines();
    }
    return init_posix();
}

// The import system needs the built-in module posix, so every CPython initializes it, whatever
// its options, when the interpreter is usable and none of the program has run.
static bool wait_for_interpreter(void) {
    for (struct builtin_module *module = python.inittab ? *python.inittab : NULL;
         module && module->name; module++) {
        if (strcmp(module->name, "posix") == 0) {
            init_posix = module->init;
            module->init = start_then_init_posix;
            return true;
        }
    }
    return false;
}

static void recognize_interpreter(void *library) {
    if (!python_find(library))
        return;
    is_waiting_for_library = false;
    if (python.minor < FIRST_WITH_HOOK)
        refuse_interpreter("3.6 or later is needed");
    else if (!wait_for_interpreter())
        refuse_interpreter("this build does not export its table of built-in modules");
}

__attribute__((constructor)) static void start(void) {
    if (pypy_main_startup)
        refuse("PyPy", "only CPython is supported");
    else if (Py_GetVersion)
        recognize_interpreter(RTLD_DEFAULT);
    else
        is_waiting_for_library = dlopen && dladdr;
}

// The start-up code of every library calls this if anybody defines it, for gprof's sake. So we hear
// of a libpython as it is loaded, without standing in for dlopen, which must know who calls it.
// NOLINTBEGIN(bugprone-reserved-identifier)
__attribute__((visibility("default"))) void __gmon_start__(void);

void __gmon_start__(void) {
    Dl_info caller;
    if (!is_waiting_for_library || !dladdr(__builtin_return_address(0), &caller) ||
        !caller.dli_fname)
        return;
    const char *slash = strrchr(caller.dli_fname, '/');
    if (strncmp(slash ? slash + 1 : caller.dli_fname, "libpython", strlen("libpython")) != 0)
        return;
    // The reference is kept, so that what we found in it stays there.
    void *library = dlopen(caller.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    if (library)
        recognize_interpreter(library);
}
// NOLINTEND(bugprone-reserved-identifier)

// A program built with gcc's AddressSanitizer refuses to start behind a preloaded library, lest
// that replace malloc. This one does not.
// NOLINTBEGIN(bugprone-reserved-identifier)
__attribute__((visibility("default"))) const char *__asan_default_options(void);

const char *__asan_default_options(void) {
    return "verify_asan_link_order=0";
}
// NOLINTEND(bugprone-reserved-identifier)
