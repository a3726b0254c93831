#include "libtrace/model/python.h"

#include <fnmatch.h>

#include "libtrace/base/text.h"

enum { LONGEST_NAME = 64 }; // fnmatch may take quadratic time

enum python_file python_file_of(const char *path) {
    static const char interpreters[] = "@(python|python[23]*([0-9.])*([a-z])?(-dbg)|"
                                       "libpython[23]*.so*|platform-python*)?( [(]deleted[)])";
    const char *name = text_base_name(path);
    if (!strstr(name, "python") || strlen(name) >= LONGEST_NAME)
        return NOT_PYTHON;
    if (text_starts_with(name, "libtracesym-python.so"))
        return PYTHON_HOOK;
    return fnmatch(interpreters, name, FNM_EXTMATCH) == 0 ? PYTHON_INTERPRETER : NOT_PYTHON;
}
