#include "hook.h"

#include "code_objects.h"
#include "logs.h"
#include "threads.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    // A frame starts with its code from 3.12, and in 3.11 has four words before that.
    CODE_WORD_IN_3_11 = 4,
    // Before, it is an object, whose header is followed by the size and the calling frame.
    CODE_WORD_AFTER_HEADER = 2,
    // From 3.14 a reference has tags in these bits.
    REFERENCE_TAGS = 3,
    // Up to 3.8 the evaluator lies within this many words of the interpreter state's start.
    INTERPRETER_WORDS = 128,
    // A new thread is in threading's table after this many calls, if it ever is.
    CALLS_BEFORE_NAMED = 32,
};

// From 3.11, Python calls Python without using the C stack unless there is a hook, and a program
// may count on that to recurse deeply. So hooked calls get only a part of the stack.
enum { PLAIN_STACK = 32 << 10, MOST_HOOKED_STACK = 512 << 10, HOOKED_FRACTION = 8 };

// What each entry into the interpreter takes from the allowance for C recursion, in 3.12 and 3.13.
enum { RECURSION_UNITS = 2 };

static PyInterpreterState *interpreter;
static evaluator *hook;
static size_t code_word;
static unsigned times_aside;
static bool frames_are_checked;

static inline PyObject *code_of(void *frame) {
    return (PyObject *)(((uintptr_t *)frame)[code_word] & ~(uintptr_t)REFERENCE_TAGS);
}

static PyObject *run(PyObject *code, void *first, void *second, void *third) {
    const struct label *label = code_label(code);
    if (!label)
        return python.evaluate(first, second, third);
    return label->trampoline(first, second, third, python.evaluate, label->bytecode);
}

static PyObject *run_refunded(PyObject *code, void *first, void *second, void *third) {
    for (int i = 0; i < RECURSION_UNITS; i++)
        python.leave_recursion();
    PyObject *result = run(code, first, second, third);
    for (int i = 0; i < RECURSION_UNITS; i++)
        python.enter_recursion("");
    return result;
}

static PyObject *run_aside(PyObject *code, void *first, void *second, void *third) {
    hook_step_aside();
    PyObject *result = run(code, first, second, third);
    hook_come_back();
    return result;
}

static size_t hooked_stack(void) {
    size_t share = this_thread.size / HOOKED_FRACTION;
    return share < MOST_HOOKED_STACK ? share : MOST_HOOKED_STACK;
}

static void meet_thread(void) {
    if (!this_thread.calls++) {
        thread_measure();
        if (syscall(SYS_gettid) == getpid())
            this_thread.calls = CALLS_BEFORE_NAMED;
    }
    if (this_thread.calls < CALLS_BEFORE_NAMED && !thread_log_name())
        return;
    bool is_refunded = python.minor == 12 || python.minor == 13;
    size_t plain = is_refunded && hooked_stack() > PLAIN_STACK ? PLAIN_STACK : hooked_stack();
    bool is_limited = python.minor >= 11 && plain;
    this_thread.plain_start = is_limited ? this_thread.top - plain : 0;
    this_thread.plain_size = is_limited ? plain : SIZE_MAX;
}

// A later version may lay its frames out anew.
static bool frame_is_as_expected(void *frame) {
    PyObject *code = python.code_of_frame ? python.code_of_frame(frame) : NULL;
    python.release(code);
    return frames_are_checked = !code || code == code_of(frame);
}

__attribute__((noinline)) static PyObject *run_with_care(void *first, void *second, void *third,
                                                         void *frame) {
    if (!frames_are_checked && !frame_is_as_expected(frame)) {
        hook_step_aside();
        return python.evaluate(first, second, third);
    }
    if (logs_are_behind)
        logs_catch_up();
    if (!this_thread.plain_size)
        meet_thread();
    size_t used = this_thread.top - (uintptr_t)__builtin_frame_address(0);
    // A fiber's stack lies outside the thread's.
    bool is_limited = python.minor >= 11 && used < this_thread.size;
    if (is_limited && used > hooked_stack())
        return run_aside(code_of(frame), first, second, third);
    if (is_limited && used > PLAIN_STACK && (python.minor == 12 || python.minor == 13))
        return run_refunded(code_of(frame), first, second, third);
    return run(code_of(frame), first, second, third);
}

// Ends in a tail call, so that the trampoline is all that the hook adds to the stack.
static inline PyObject *evaluate(void *first, void *second, void *third, void *frame) {
    uintptr_t stack = (uintptr_t)__builtin_dwarf_cfa();
    bool is_plain = stack - this_thread.plain_start < this_thread.plain_size && !logs_are_behind;
    const struct label *label = is_plain ? code_known_label(code_of(frame)) : NULL;
    if (!label)
        return run_with_care(first, second, third, frame);
    return label->trampoline(first, second, third, python.evaluate, label->bytecode);
}

static PyObject *hook_3_6(void *frame, void *throwflag, void *unused) {
    return evaluate(frame, throwflag, unused, frame);
}

static PyObject *hook_3_9(void *thread, void *frame, void *throwflag) {
    return evaluate(thread, frame, throwflag, frame);
}

// 3.13 specializes a call of a class so that it runs __init__ without the hook, once the counter
// after the instruction has run down. Each hooked call winds that up again. While the hook is aside
// it runs down as ever, so deep recursion through constructors needs no C stack.
static PyObject *hook_3_13(void *thread, void *frame, void *throwflag) {
    enum { FRAME_WORD = 9, INSTRUCTION_WORD = 7, CALL = 53, SIXTEEN_MORE_RUNS = 16 << 4 };
    uint16_t *const *caller = ((void **)thread)[FRAME_WORD];
    uint16_t *instruction = caller ? caller[INSTRUCTION_WORD] : NULL;
    if (instruction && (uint8_t)instruction[0] == CALL && !(instruction[1] & SIXTEEN_MORE_RUNS))
        instruction[1] |= SIXTEEN_MORE_RUNS;
    return evaluate(thread, frame, throwflag, frame);
}

// Neither takes the place of somebody else's hook.
void hook_step_aside(void) {
    this_thread.times_aside++;
    __atomic_add_fetch(&times_aside, 1, __ATOMIC_SEQ_CST);
    if (python.get_evaluator(interpreter) == hook)
        python.set_evaluator(interpreter, python.evaluate);
}

void hook_come_back(void) {
    this_thread.times_aside--;
    if (!__atomic_sub_fetch(&times_aside, 1, __ATOMIC_SEQ_CST) &&
        python.get_evaluator(interpreter) == python.evaluate)
        python.set_evaluator(interpreter, hook);
}

static void forget_other_threads(void) {
    times_aside = this_thread.times_aside;
}

// There is no setter before 3.9, and the field moves from version to version.
static bool replace_evaluator_field(void) {
    evaluator **words = (evaluator **)interpreter;
    for (size_t i = 0; i < INTERPRETER_WORDS; i++) {
        if (words[i] == python.evaluate) {
            words[i] = hook;
            return true;
        }
    }
    return false;
}

bool hook_install(void) {
    if (!python.evaluate ||
        (python.minor >= 9 && !(python.set_evaluator && python.get_evaluator)) ||
        !code_objects_init())
        return false;
    if (!interpreter)
        pthread_atfork(NULL, NULL, forget_other_threads);
    interpreter = python.first_interpreter();
    code_word = python.minor > 11    ? 0
                : python.minor == 11 ? CODE_WORD_IN_3_11
                                     : python.header_words + CODE_WORD_AFTER_HEADER;
    // A free-threaded 3.13 has longer headers, and does not specialize.
    bool has_shortcut = python.minor == 13 && python.header_words == 2;
    hook = python.minor < 9 ? hook_3_6 : has_shortcut ? hook_3_13 : hook_3_9;
    if (python.minor < 9)
        return replace_evaluator_field();
    python.set_evaluator(interpreter, hook);
    return true;
}
