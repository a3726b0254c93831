#include "libtrace/base/memory.h"

#include <stdarg.h>
#include <stdio.h>

void *allocated(void *pointer) {
    if (!pointer)
        out_of_memory();
    return pointer;
}

void *allocate_zeroed(size_t count, size_t size) {
    return allocated(calloc(count ? count : 1, size));
}

void *reallocate(void *pointer, size_t count, size_t size) {
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        out_of_memory();
    return allocated(realloc(pointer, total ? total : 1));
}

char *allocate_format(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        out_of_memory();
    return text;
}
