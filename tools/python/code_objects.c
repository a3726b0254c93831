#include "code_objects.h"

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    // In co_flags of a function, and not of a module or a class body.
    CO_OPTIMIZED = 1,
    // In a type the header is followed by size, name, instance size, item size and destructor.
    DESTRUCTOR_WORD_AFTER_HEADER = 4,
    BUCKETS = 65521,
};

// What we know of a living code object. PEP 523 offers room on the object itself, but to take it
// makes the interpreter call every other taker's destructor too, and not all of them survive that.
struct label {
    PyObject *code;
    struct label *next;
    trampoline *trampoline; // null until the code runs
    char function[];
};

typedef void destructor(PyObject *object);

static struct label *labels[BUCKETS];
static destructor *destroy_code;
static size_t header_words;
static bool has_co_qualname;
static char *first_directory;

// -1 on failure.
static long integer_attribute(PyObject *object, const char *name) {
    PyObject *number = PyObject_GetAttrString(object, name);
    long value = number ? PyLong_AsLong(number) : -1;
    Py_DecRef(number);
    PyErr_Clear();
    return value;
}

// A copy that the caller frees, or null.
static char *text_attribute(PyObject *object, const char *name) {
    PyObject *text = PyObject_GetAttrString(object, name);
    PyObject *bytes = text ? PyUnicode_AsEncodedString(text, "utf-8", "backslashreplace") : NULL;
    char *copy = bytes ? strdup(PyBytes_AsString(bytes)) : NULL;
    Py_DecRef(bytes);
    Py_DecRef(text);
    PyErr_Clear();
    return copy;
}

// The link that points to the label of `code`, or the null link where it belongs.
static struct label **label_link(PyObject *code) {
    struct label **link = &labels[(uintptr_t)code % BUCKETS];
    while (*link && (*link)->code != code)
        link = &(*link)->next;
    return link;
}

// The address is about to be free for another code object.
static void drop_label_and_destroy(PyObject *code) {
    struct label **link = label_link(code), *label = *link;
    if (label) {
        *link = label->next;
        free(label);
    }
    destroy_code(code);
}

static struct label *attach_label(PyObject *code, const char *scope, const char *separator) {
    char *name = text_attribute(code, has_co_qualname ? "co_qualname" : "co_name");
    if (!name)
        return NULL;
    size_t size = strlen(scope) + strlen(separator) + strlen(name) + 1;
    struct label **link = label_link(code);
    if (!*link && (*link = calloc(1, sizeof **link + size))) {
        (*link)->code = code;
        snprintf((*link)->function, size, "%s%s%s", scope, separator, name);
    }
    free(name);
    return *link;
}

static bool is_code(PyObject *object) {
    return ((void **)object)[header_words - 1] == (void *)PyCode_Type;
}

// What __qualname__ has between the name of `code` and the name of something defined in it.
static const char *scope_separator(PyObject *code, const char *function) {
    if (!(integer_attribute(code, "co_flags") & CO_OPTIMIZED))
        return ".";
    const char *dot = strrchr(function, '.');
    const char *name = dot ? dot + 1 : function;
    bool is_comprehension = name[0] == '<' && strcmp(name, "<lambda>") != 0;
    return is_comprehension ? "." : ".<locals>.";
}

// Before 3.11 code knows only its bare name, so all the forward methods of a file would be one.
// But it is a constant of the code that defines it, which runs first and can hand down its name.
static void label_nested_code(PyObject *code, const char *function) {
    if (strcmp(function, "<module>") == 0)
        return;
    PyObject *constants = PyObject_GetAttrString(code, "co_consts");
    for (ssize_t i = 0; constants && i < PyTuple_Size(constants); i++) {
        PyObject *constant = PyTuple_GetItem(constants, i);
        if (is_code(constant))
            attach_label(constant, function, scope_separator(code, function));
    }
    Py_DecRef(constants);
    PyErr_Clear();
}

static bool is_in_another_directory(const char *file) {
    char *directory = getcwd(NULL, 0);
    bool has_moved = !directory || strcmp(directory, first_directory) != 0;
    free(directory);
    return has_moved && access(file, F_OK) == 0;
}

// Before 3.9 a script keeps the path that was typed, while a process that multiprocessing spawns
// has the absolute one. Both get that, so that a function is one function.
static char *file_of(PyObject *code) {
    char *file = text_attribute(code, "co_filename"), *whole = NULL;
    if (!file || !*file || *file == '/' || *file == '<' || !first_directory ||
        is_in_another_directory(file))
        return file;
    const char *relative = strncmp(file, "./", 2) == 0 ? file + 2 : file;
    if (asprintf(&whole, "%s/%s", first_directory[1] ? first_directory : "", relative) < 0)
        return file;
    bool exists = access(whole, F_OK) == 0;
    free(exists ? file : whole);
    return exists ? whole : file;
}

static trampoline *assign_trampoline(PyObject *code, struct label *label) {
    if (!label)
        label = attach_label(code, "", "");
    if (!label)
        return NULL;
    if (!has_co_qualname)
        label_nested_code(code, label->function);
    char *file = file_of(code);
    if (file)
        label->trampoline = trampoline_named(label->function, file);
    free(file);
    return label->trampoline;
}

// A generator may be entered for the first time in order to have an exception thrown into it.
__attribute__((noinline)) static trampoline *first_run(PyObject *code, struct label *label) {
    int saved_errno = errno;
    PyObject *type = NULL, *value = NULL, *traceback = NULL;
    PyErr_Fetch(&type, &value, &traceback);
    trampoline *assigned = assign_trampoline(code, label);
    PyErr_Restore(type, value, traceback);
    errno = saved_errno;
    return assigned;
}

trampoline *code_trampoline(PyObject *code) {
    struct label *label = *label_link(code);
    return label && label->trampoline ? label->trampoline : first_run(code, label);
}

size_t object_header_words(void) {
    return header_words;
}

bool code_objects_init(int minor) {
    long header_size = integer_attribute((PyObject *)PyBaseObject_Type, "__basicsize__");
    if (header_size <= 0)
        return false;
    header_words = (size_t)header_size / sizeof(void *);
    has_co_qualname = minor >= 11;
    if (minor < 9 && !first_directory)
        first_directory = getcwd(NULL, 0);
    destructor **slot = (destructor **)PyCode_Type + header_words + DESTRUCTOR_WORD_AFTER_HEADER;
    destroy_code = destroy_code ? destroy_code : *slot;
    *slot = drop_label_and_destroy;
    return true;
}
