#include "cpython.h"

#include "old_glibc.h"

#include <string.h>

WITHOUT_VERSION(dlsym);

struct cpython python;

static int minor_version(const char *version) {
    if (strncmp(version, "3.", 2) != 0)
        return -1;
    int minor = 0;
    for (const char *digit = version + 2; *digit >= '0' && *digit <= '9'; digit++)
        minor = minor * 10 + (*digit - '0');
    return minor;
}

bool python_find(void *library) {
    if (!dlsym || !dlsym(library, "Py_GetVersion"))
        return false;
#define ROW(name, symbol, type) python.name = dlsym(library, symbol);
    PYTHON_INTERFACE(ROW)
#undef ROW
    // A lookup that succeeds clears the message that a failed one left for dlerror.
    python.version = dlsym(library, "Py_GetVersion");
    python.minor = minor_version(python.version());
    return true;
}

long python_integer(PyObject *object, const char *attribute) {
    PyObject *number = python.attribute(object, attribute);
    long value = number ? python.to_long(number) : -1;
    python.release(number);
    python.clear_error();
    return value;
}

char *python_text(PyObject *object, const char *attribute) {
    PyObject *text = python.attribute(object, attribute);
    PyObject *bytes = text ? python.encode(text, "utf-8", "backslashreplace") : NULL;
    char *copy = bytes ? strdup(python.bytes_data(bytes)) : NULL;
    python.release(bytes);
    python.release(text);
    python.clear_error();
    return copy;
}
