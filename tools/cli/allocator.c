#include "tools/cli/allocator.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>

#include "libtrace/base/memory.h"

static bool guarding;

void allocator_guard(void) {
    guarding = true;
}

// A sanitizer must be the first to see each allocation. gcc and clang each tell of one in their
// way.
#ifndef __has_feature
#define __has_feature(feature) 0 // NOLINT(bugprone-reserved-identifier)
#endif
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) &&                             \
    !__has_feature(address_sanitizer) && !__has_feature(thread_sanitizer)

enum { DOUBTFUL_SIZE = 1 << 30 };

static struct {
    __typeof__(malloc) *malloc;
    __typeof__(calloc) *calloc;
    __typeof__(realloc) *realloc;
    __typeof__(posix_memalign) *posix_memalign;
} next;

// The first call comes before there are threads. Before glibc 2.34 dlsym allocates, and gets by if
// that fails.
static bool find_next(void) {
    static volatile bool looking;
    if (next.posix_memalign || looking)
        return !looking;
    looking = true;
    next.malloc = dlsym(RTLD_NEXT, "malloc");
    next.calloc = dlsym(RTLD_NEXT, "calloc");
    next.realloc = dlsym(RTLD_NEXT, "realloc");
    next.posix_memalign = dlsym(RTLD_NEXT, "posix_memalign");
    looking = false;
    return true;
}

static void *checked(void *pointer, size_t count, size_t size) {
    if (!pointer && guarding && count && size && size < DOUBTFUL_SIZE / count)
        out_of_memory();
    return pointer;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
void *malloc(size_t size) {
    return find_next() ? checked(next.malloc(size), 1, size) : NULL;
}

void *calloc(size_t count, size_t size) {
    return find_next() ? checked(next.calloc(count, size), count, size) : NULL;
}

void *realloc(void *pointer, size_t size) {
    return find_next() ? checked(next.realloc(pointer, size), 1, size) : NULL;
}

int posix_memalign(void **pointer, size_t alignment, size_t size) {
    int failure = find_next() ? next.posix_memalign(pointer, alignment, size) : ENOMEM;
    if (failure == ENOMEM)
        checked(NULL, 1, size);
    return failure;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

#endif
