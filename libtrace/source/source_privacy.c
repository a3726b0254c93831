#include "libtrace/source/source_privacy.h"

#include <fnmatch.h>
#include <sys/stat.h>

static bool is_named_as_source(const char *path) {
    static const char names[] =
        "?*.@(c|h|cc|hh|cp|cpp|hpp|cxx|hxx|c++|h++|inc|inl|ipp|tcc|tpp|def|i|ii|s|asm|m|mm|y|yy|l|ll|"
        "cu|cuh|cl|hip|ispc|f|for|ftn|fpp|f77|f90|f95|f03|f08|py|pyw|pyi|pyx|pxd|pxi|ipynb|rs|go|zig|d|"
        "nim|swift|adb|ads|pas|ml|mli|hs|jl|r|lua|rb|pl|pm|php|erl|ex|exs|js|mjs|cjs|jsx|ts|mts|tsx|"
        "java|kt|scala|clj|groovy|cs|fs|dart)";
    return fnmatch(names, text_base_name(path), FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static bool is_under(const char *real_path, const char *directory) {
    AUTO_FREE char *real = realpath(directory, NULL);
    return real && text_starts_with(real_path, real) &&
           (!real[1] || real_path[strlen(real)] == '/');
}

// It cuts the path short.
static bool is_private(char *real_path) {
    for (mode_t needed = S_IRGRP | S_IROTH; *real_path; needed = S_IXGRP | S_IXOTH) {
        struct stat status;
        if (stat(real_path, &status) != 0 || !(status.st_mode & needed))
            return true;
        *strrchr(real_path, '/') = '\0';
    }
    return false;
}

bool source_may_be_secret(const char *path, const struct text_list *allowed_directories) {
    AUTO_FREE char *real = realpath(path, NULL);
    if (!real)
        return true;
    ARRAY_EACH(directory, allowed_directories)
        if (is_under(real, *directory))
            return false;
    return !is_named_as_source(real) && is_private(real);
}
