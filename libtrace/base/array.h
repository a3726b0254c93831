// Growable arrays. A zeroed one is empty. Growing moves the items, and the macros evaluate their
// array argument more than once.
#pragma once

#include <string.h>

#include "libtrace/base/memory.h"

#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

// Frees the items when the array leaves scope.
#define AUTO_ARRAY AUTO_FREE

void *array_grown(void *items, size_t *capacity, size_t needed, size_t item_size);

// Makes room for `needed` items in all.
#define array_reserve(array, needed)                                                               \
    ((size_t)(needed) > (array)->capacity                                                          \
         ? (void)((array)->items = array_grown((array)->items, &(array)->capacity, (needed),       \
                                               sizeof(__typeof__(*(array)->items))))               \
         : (void)0)

#define array_push(array, ...)                                                                     \
    ({                                                                                             \
        __typeof__(*(array)->items) pushed_ = __VA_ARGS__;                                         \
        array_reserve(array, (array)->count + 1);                                                  \
        (void)((array)->items[(array)->count++] = pushed_);                                        \
    })

// A pointer to one more item, which is yet to be set. On a hot path, a large struct is built there
// faster than it is pushed, because a copy of fields that were just stored stalls the CPU.
#define array_add(array)                                                                           \
    ({                                                                                             \
        array_reserve(array, (array)->count + 1);                                                  \
        &(array)->items[(array)->count++];                                                         \
    })

// A pointer to item `index`, after extending the array with zeroes to hold it: a table by id.
#define array_at(array, index)                                                                     \
    ({                                                                                             \
        size_t index_ = (index);                                                                   \
        if (index_ >= (array)->count) {                                                            \
            array_reserve(array, index_ + 1);                                                      \
            memset((array)->items + (array)->count, 0,                                             \
                   (index_ + 1 - (array)->count) * sizeof(__typeof__(*(array)->items)));           \
            (array)->count = index_ + 1;                                                           \
        }                                                                                          \
        (array)->items + index_;                                                                   \
    })

// Says that an item will be used soon. It need not exist.
#define array_prefetch(array, index)                                                               \
    __builtin_prefetch(                                                                            \
        (const void *)((uintptr_t)(array)->items + (index) * sizeof(__typeof__(*(array)->items))))

#define array_sort(array, compare)                                                                 \
    ((array)->count > 1                                                                            \
         ? qsort((array)->items, (array)->count, sizeof(__typeof__(*(array)->items)), compare)     \
         : (void)0)

// `compare` gets the context as its third argument.
#define array_sort_with(array, compare, context)                                                   \
    ((array)->count > 1 ? qsort_r((array)->items, (array)->count,                                  \
                                  sizeof(__typeof__(*(array)->items)), compare, (void *)(context)) \
                        : (void)0)

#define array_deinit(array) free((array)->items)

#define ARRAY_EACH(item, array)                                                                    \
    for (__typeof__((array)->items + 0)(item) = (array)->items;                                    \
         (item) && (item) < (array)->items + (array)->count; (item)++)

// The result that a sort wants from two numbers.
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
