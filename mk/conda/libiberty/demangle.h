// conda-forge's gcc brings libiberty.a without its headers. This declares the part that we call,
// and is found only in a conda environment that has no real header.
#pragma once

#include <stddef.h>

// The kinds of node are renumbered between releases.
#if __GNUC__ != 15
#error "libiberty/demangle.h is missing: install it, or use the gcc that environment.yml names"
#endif

enum {
    DMGL_PARAMS = 1,
    DMGL_ANSI = 2,
    DMGL_VERBOSE = 8,
    DMGL_GNAT = 1 << 15,
    DMGL_DLANG = 1 << 16,
    DMGL_NO_RECURSE_LIMIT = 1 << 18,
};

enum demangle_component_type {
    DEMANGLE_COMPONENT_NAME = 0,
    DEMANGLE_COMPONENT_TEMPLATE_PARAM = 5,
    DEMANGLE_COMPONENT_FUNCTION_PARAM = 6,
    DEMANGLE_COMPONENT_CTOR = 7,
    DEMANGLE_COMPONENT_DTOR = 8,
    DEMANGLE_COMPONENT_SUB_STD = 24,
    DEMANGLE_COMPONENT_BUILTIN_TYPE = 40,
    DEMANGLE_COMPONENT_FIXED_TYPE = 45,
    DEMANGLE_COMPONENT_OPERATOR = 51,
    DEMANGLE_COMPONENT_EXTENDED_OPERATOR = 52,
    DEMANGLE_COMPONENT_CHARACTER = 67,
    DEMANGLE_COMPONENT_NUMBER = 68,
    DEMANGLE_COMPONENT_LAMBDA = 72,
    DEMANGLE_COMPONENT_DEFAULT_ARG = 73,
    DEMANGLE_COMPONENT_UNNAMED_TYPE = 74,
};

struct demangle_component {
    enum demangle_component_type type;
    int internal[2];
    union {
        struct {
            struct demangle_component *left, *right;
        } s_binary;
    } u;
};

typedef void (*demangle_callbackref)(const char *piece, size_t size, void *argument);

int cplus_demangle_v3_callback(const char *name, int options, demangle_callbackref add,
                               void *argument);
int rust_demangle_callback(const char *name, int options, demangle_callbackref add, void *argument);
char *ada_demangle(const char *name, int options);
char *dlang_demangle(const char *name, int options);
struct demangle_component *cplus_demangle_v3_components(const char *name, int options,
                                                        void **nodes);
