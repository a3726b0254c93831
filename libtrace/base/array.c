#include "libtrace/base/array.h"

void *array_grown(void *items, size_t *capacity, size_t needed, size_t item_size) {
    // Most arrays of a process or a module stay at one item, so start with what malloc gives
    // anyway.
    enum { SMALLEST_BLOCK = 24 };
    size_t doubled = *capacity ? 2 * *capacity : SMALLEST_BLOCK / item_size;
    *capacity = doubled > needed ? doubled : needed;
    return reallocate(items, *capacity, item_size);
}
