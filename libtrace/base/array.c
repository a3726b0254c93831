#include "libtrace/base/array.h"

void *array_grown(void *items, size_t *capacity, size_t needed, size_t item_size) {
    size_t doubled = *capacity ? 2 * *capacity : 8;
    *capacity = doubled > needed ? doubled : needed;
    return reallocate(items, *capacity, item_size);
}
