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

bool python_file_is_loaded(const struct trace *trace, module_id jit, enum python_file kind) {
    const struct jit_process *process = trace_module(trace, jit)->process;
    for (int forks = 0; process && forks < JIT_MAX_ANCESTORS; forks++) {
        for (size_t i = 0; i < trace_loaded_count(trace, process); i++)
            if (python_file_of(trace_text(trace, trace_loaded(trace, process, i))) == kind)
                return true;
        process = trace_module(trace, process->parent)->process;
    }
    return false;
}

bool python_source_is_named(const char *path) {
    return text_ends_with(path, ".py") || text_ends_with(path, ".pyx") ||
           text_ends_with(path, ".pxd") || text_ends_with(path, ".pxi");
}

bool python_source_is_own(const char *path) {
    static const char *const libraries[] = {"/site-packages/", "/dist-packages/", "/lib/python3",
                                            "/lib64/python3"};
    for (size_t i = 0; i < LENGTH(libraries); i++)
        if (strstr(path, libraries[i]))
            return false;
    size_t directory = (size_t)(text_base_name(path) - path), bin = strlen("/bin/");
    bool is_launcher = directory >= bin && text_starts_with(path + directory - bin, "/bin/") &&
                       !python_source_is_named(path);
    return *path && *path != '<' && !is_launcher;
}
