#include "code_objects.h"

#include "logs.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    // In co_flags of a function, and not of a module or a class body.
    CO_OPTIMIZED = 1,
    // In a type the header is followed by size, name, instance size, item size and destructor.
    DESTRUCTOR_WORD_AFTER_HEADER = 4,
    FIRST_WITH_QUALNAME = 11,
};

typedef void destructor(PyObject *object);

struct label *code_labels[1 << LABEL_BUCKET_BITS];
static struct label *spare_labels;
static destructor *destroy_code;
static char *first_directory;

// The link that points to the label of `code`, or the null link where it belongs.
static struct label **label_link(PyObject *code) {
    struct label **link = code_bucket(code);
    while (*link && (*link)->code != code)
        link = &(*link)->next;
    return link;
}

// The address is about to be free for another code object.
static void drop_label_and_destroy(PyObject *code) {
    logs_lock();
    struct label **link = label_link(code), *label = *link;
    if (label) {
        __atomic_store_n(link, label->next, __ATOMIC_RELEASE);
        free(label->function);
        *label = (struct label){.next = spare_labels};
        spare_labels = label;
    }
    logs_unlock();
    destroy_code(code);
}

static struct label *new_label(void) {
    struct label *label = spare_labels ?: calloc(1, sizeof *label);
    spare_labels = label ? label->next : NULL;
    return label;
}

// A label that the code has already stays as it is.
static struct label *attach_label(PyObject *code, const char *scope, const char *separator) {
    char *name = python_text(code, python.minor >= FIRST_WITH_QUALNAME ? "co_qualname" : "co_name");
    char *function = NULL;
    if (!name || asprintf(&function, "%s%s%s", scope, separator, name) < 0)
        function = NULL;
    free(name);
    logs_lock();
    struct label **link = label_link(code), *label = *link;
    if (!label && function && (label = new_label())) {
        *label = (struct label){.code = code, .function = function};
        __atomic_store_n(link, label, __ATOMIC_RELEASE);
        function = NULL;
    }
    logs_unlock();
    free(function);
    return label;
}

static bool is_code(PyObject *object) {
    return ((void **)object)[python.header_words - 1] == python.code_type;
}

// What __qualname__ has between the name of `code` and the name of something defined in it.
static const char *scope_separator(PyObject *code, const char *function) {
    if (!(python_integer(code, "co_flags") & CO_OPTIMIZED))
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
    PyObject *constants = python.attribute(code, "co_consts");
    for (ssize_t i = 0; constants && i < python.tuple_size(constants); i++) {
        PyObject *constant = python.tuple_item(constants, i);
        if (is_code(constant))
            attach_label(constant, function, scope_separator(code, function));
    }
    python.release(constants);
    python.clear_error();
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
    char *file = python_text(code, "co_filename"), *whole = NULL;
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

static const struct label *assign_trampoline(PyObject *code) {
    struct label *label = attach_label(code, "", "");
    if (!label)
        return NULL;
    if (python.minor < FIRST_WITH_QUALNAME)
        label_nested_code(code, label->function);
    char *file = file_of(code);
    struct line_table lines = line_table_of(code);
    const void *bytecode = bytecode_of(code);
    logs_lock();
    if (file && !label->trampoline) {
        label->bytecode = bytecode;
        __atomic_store_n(&label->trampoline, trampoline_named(label->function, file, lines),
                         __ATOMIC_RELEASE);
    }
    logs_unlock();
    free(lines.runs);
    free(file);
    return label->trampoline ? label : NULL;
}

// A generator may be entered for the first time in order to have an exception thrown into it.
const struct label *code_label(PyObject *code) {
    const struct label *label = code_known_label(code);
    if (label)
        return label;
    int saved_errno = errno;
    PyObject *type = NULL, *value = NULL, *traceback = NULL;
    python.fetch_error(&type, &value, &traceback);
    label = assign_trampoline(code);
    python.restore_error(type, value, traceback);
    errno = saved_errno;
    return label;
}

bool code_objects_init(void) {
    long header_size = python_integer((PyObject *)python.object_type, "__basicsize__");
    if (header_size <= 0)
        return false;
    python.header_words = (size_t)header_size / sizeof(void *);
    if (python.minor < 9 && !first_directory)
        first_directory = getcwd(NULL, 0);
    destructor **slot = (destructor **)(void *)python.code_type + python.header_words +
                        DESTRUCTOR_WORD_AFTER_HEADER;
    destroy_code = destroy_code ? destroy_code : *slot;
    *slot = drop_label_and_destroy;
    return true;
}
