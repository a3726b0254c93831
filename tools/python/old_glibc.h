// These functions moved into libc in glibc 2.32 and 2.34. A reference with a version would name
// libc, and an older glibc would then refuse to start the process; so would a strong one in a
// process without libdl or libpthread. They are null in such a process, which Python never is.
#pragma once

#include <dlfcn.h>
#include <pthread.h>

#define WITHOUT_VERSION(function)                                                                  \
    __asm__(".symver " #function ", " #function "@");                                              \
    extern __typeof__(function) function __attribute__((                                           \
        weak)) // NOLINT(readability-redundant-declaration,bugprone-macro-parentheses)
