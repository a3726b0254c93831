// Names Python's code objects, and remembers for each the trampoline of that name.
#pragma once

#include "trampolines.h"

#include <stddef.h>

// What we know of a living code object. PEP 523 offers room on the object itself, but to take it
// makes the interpreter call every other taker's destructor too, and not all of them survive that.
// Labels are reused but never freed, so a thread may search them while another changes them.
struct label {
    PyObject *code;
    struct label *next;
    trampoline *trampoline; // null until the code runs
    const void *bytecode;
    char *function;
};

enum { LABEL_BUCKET_BITS = 16 };

extern struct label *code_labels[1 << LABEL_BUCKET_BITS];

// Call once for each start of the interpreter. False if its objects cannot be inspected.
bool code_objects_init(void);

static inline struct label **code_bucket(PyObject *code) {
    return &code_labels[(uintptr_t)code >> 4 & ((1 << LABEL_BUCKET_BITS) - 1)];
}

// A label with a trampoline, or null. It may miss one while another thread is at work.
static inline const struct label *code_known_label(PyObject *code) {
    const struct label *label = __atomic_load_n(code_bucket(code), __ATOMIC_ACQUIRE);
    while (label && __atomic_load_n(&label->code, __ATOMIC_ACQUIRE) != code)
        label = __atomic_load_n(&label->next, __ATOMIC_ACQUIRE);
    return label && __atomic_load_n(&label->trampoline, __ATOMIC_ACQUIRE) ? label : NULL;
}

// The same, made if need be. Null if memory ran out. Leaves errno and an exception in flight as
// they were.
const struct label *code_label(PyObject *code);
