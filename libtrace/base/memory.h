// Allocation that does not return failure, and scope guards.
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <unistd.h>

// Calls the program's handler, and aborts if there is none or it returns.
_Noreturn void out_of_memory(void);

// Sets that handler for the whole process, before any thread starts. Any thread may call it.
void memory_set_handler(void (*handler)(void *context), void *context);

// Passes on what another library allocated, unless that failed.
void *allocated(void *pointer) __attribute__((returns_nonnull));

// The caller frees what these return.
void *allocate_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));

// The same, for a table that is read before it is written. Left to calloc, each of its pages would
// fault twice, and the second fault interrupts every other thread.
void *allocate_table(size_t count, size_t size) __attribute__((returns_nonnull));

void *reallocate(void *pointer, size_t count, size_t size) __attribute__((returns_nonnull));
char *allocate_format(const char *format, ...)
    __attribute__((format(printf, 1, 2), returns_nonnull));
char *allocate_vformat(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0), returns_nonnull));

#define NEW(type) ((type *)allocate_zeroed(1, sizeof(type)))
#define LENGTH(array) (sizeof(array) / sizeof *(array))

static inline void free_pointee(void *pointer) {
    free(*(void **)pointer);
}

static inline void close_pointee(const int *descriptor) {
    if (*descriptor >= 0)
        close(*descriptor);
}

// Frees a pointer, or closes a descriptor, when its variable leaves scope.
#define AUTO_FREE __attribute__((cleanup(free_pointee)))
#define AUTO_CLOSE __attribute__((cleanup(close_pointee)))
