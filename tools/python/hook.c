#include "hook.h"

#include "code_objects.h"
#include "cpython.h"
#include "perf_map.h"

#include <errno.h>
#include <pthread.h>
#include <stdint.h>

// These moved from libpthread to libc, in glibc 2.32 and 2.34. A reference with a version would
// name libc, and an older glibc would then refuse to start the process; so would a strong one in a
// process without libpthread. Python always has them.
__asm__(".symver pthread_getattr_np, pthread_getattr_np@");
__asm__(".symver pthread_attr_getstack, pthread_attr_getstack@");
#pragma weak pthread_getattr_np
#pragma weak pthread_attr_getstack

enum {
    // From 3.11 a frame is no object: it starts with function, globals, builtins and locals.
    CODE_WORD_IN_3_11 = 4,
    // Before, the object header is followed by the size and the calling frame.
    CODE_WORD_AFTER_HEADER = 2,
    // Up to 3.8 the evaluator lies within this many words of the interpreter state's start.
    INTERPRETER_WORDS = 128,
};

static PyInterpreterState *interpreter;
static size_t code_word;
static bool forked;

static __thread __attribute__((tls_model("initial-exec"))) struct {
    bool measured;
    uintptr_t lowest;
    size_t size;
} thread_stack;

static void note_fork(void) {
    forked = true;
}

// Waits for the child's first Python call, so that a fork on the way to exec leaves no file.
__attribute__((noinline)) static void write_map_of_child(void) {
    int saved_errno = errno;
    forked = false;
    perf_map_flush();
    errno = saved_errno;
}

// Ends in a tail call, so that the trampoline is all that the hook adds to the stack.
static inline PyObject *evaluate(void *frame, void *first, void *second, void *third) {
    if (forked)
        write_map_of_child();
    trampoline *through = code_trampoline(((PyObject **)frame)[code_word]);
    if (!through)
        return _PyEval_EvalFrameDefault(first, second, third);
    return through(first, second, third, _PyEval_EvalFrameDefault);
}

static PyObject *hook_3_6(void *frame, void *throwflag, void *unused) {
    return evaluate(frame, frame, throwflag, unused);
}

static PyObject *hook_3_9(void *thread, void *frame, void *throwflag) {
    return evaluate(frame, thread, frame, throwflag);
}

__attribute__((noinline)) static void measure_thread_stack(void) {
    int saved_errno = errno;
    thread_stack.measured = true;
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        void *lowest = NULL;
        pthread_attr_getstack(&attributes, &lowest, &thread_stack.size);
        thread_stack.lowest = (uintptr_t)lowest;
        pthread_attr_destroy(&attributes);
    }
    errno = saved_errno;
}

static bool stack_is_half_used(void) {
    if (!thread_stack.measured)
        measure_thread_stack();
    return (uintptr_t)__builtin_frame_address(0) - thread_stack.lowest < thread_stack.size / 2;
}

// Unhooked, 3.11 calls from Python to Python without using the C stack, and a program may count
// on that to recurse deeply. So the hook steps aside for a call that starts far down the stack.
static PyObject *hook_3_11(void *thread, void *frame, void *throwflag) {
    if (!stack_is_half_used() || _PyInterpreterState_GetEvalFrameFunc(interpreter) != hook_3_11)
        return evaluate(frame, thread, frame, throwflag);
    _PyInterpreterState_SetEvalFrameFunc(interpreter, _PyEval_EvalFrameDefault);
    PyObject *result = evaluate(frame, thread, frame, throwflag);
    if (_PyInterpreterState_GetEvalFrameFunc(interpreter) == _PyEval_EvalFrameDefault)
        _PyInterpreterState_SetEvalFrameFunc(interpreter, hook_3_11);
    return result;
}

// There is no setter before 3.9, and the field moves from version to version.
static bool replace_evaluator_field(evaluator *hook) {
    evaluator **words = (evaluator **)interpreter;
    for (size_t i = 0; i < INTERPRETER_WORDS; i++) {
        if (words[i] == _PyEval_EvalFrameDefault) {
            words[i] = hook;
            return true;
        }
    }
    return false;
}

bool hook_install(int minor) {
    if (!_PyEval_EvalFrameDefault || !code_objects_init(minor))
        return false;
    if (!interpreter)
        pthread_atfork(NULL, NULL, note_fork);
    interpreter = PyInterpreterState_Head();
    code_word = minor == 11 ? CODE_WORD_IN_3_11 : object_header_words() + CODE_WORD_AFTER_HEADER;
    if (minor < 9)
        return replace_evaluator_field(hook_3_6);
    if (!_PyInterpreterState_SetEvalFrameFunc)
        return false;
    _PyInterpreterState_SetEvalFrameFunc(interpreter, minor == 11 ? hook_3_11 : hook_3_9);
    return true;
}
