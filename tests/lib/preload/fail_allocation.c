// Preloaded, it fails allocation number $FAIL_ALLOCATION, counted from the start of the program.
// Without that variable it writes the number of allocations to standard error at the end.
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *pointer, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static _Atomic long made;
static long doomed;

__attribute__((constructor)) static void start(void) {
    const char *number = getenv("FAIL_ALLOCATION");
    doomed = number ? strtol(number, NULL, 10) : 0;
    made = 0;
}

__attribute__((destructor)) static void finish(void) {
    if (!doomed)
        fprintf(stderr, "%ld\n", made);
}

static bool fails(void) {
    if (++made != doomed)
        return false;
    errno = ENOMEM;
    return true;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
void *malloc(size_t size) {
    return fails() ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
    return fails() ? NULL : __libc_calloc(count, size);
}

void *realloc(void *pointer, size_t size) {
    return fails() ? NULL : __libc_realloc(pointer, size);
}

int posix_memalign(void **pointer, size_t alignment, size_t size) {
    *pointer = fails() ? NULL : __libc_memalign(alignment, size);
    return *pointer ? 0 : ENOMEM;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
