#include "libtrace/base/memory.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

static struct {
    void (*handler)(void *context);
    void *context;
} exhaustion;

void memory_set_handler(void (*handler)(void *context), void *context) {
    exhaustion.handler = handler;
    exhaustion.context = context;
}

void out_of_memory(void) {
    if (exhaustion.handler)
        exhaustion.handler(exhaustion.context);
    abort();
}

void *allocated(void *pointer) {
    if (!pointer)
        out_of_memory();
    return pointer;
}

// Large blocks are hash tables and what they point to. Read at random, they cost a miss in the TLB
// at nearly every step unless they are in huge pages.
static void *in_huge_pages(void *block, size_t size) {
    if (size >= HUGE_PAGE) {
        size_t into_page = (uintptr_t)block % (uintptr_t)sysconf(_SC_PAGESIZE);
        madvise((char *)block - into_page, into_page + size, MADV_HUGEPAGE);
    }
    return block;
}

void *allocate_zeroed(size_t count, size_t size) {
    return in_huge_pages(allocated(calloc(count ? count : 1, size)), count * size);
}

void *allocate_table(size_t count, size_t size) {
    void *table = reallocate(NULL, count, size);
    explicit_bzero(table, count * size); // the compiler would turn a memset back into calloc
    return table;
}

void *reallocate(void *pointer, size_t count, size_t size) {
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        out_of_memory();
    return in_huge_pages(allocated(realloc(pointer, total ? total : 1)), total);
}

char *allocate_vformat(const char *format, va_list arguments) {
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        out_of_memory();
    return text;
}

char *allocate_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = allocate_vformat(format, arguments);
    va_end(arguments);
    return text;
}
