// Memory that is handed out in pieces, never moves, and is freed at once. A zeroed arena is empty.
#pragma once

#include <stddef.h>

struct arena {
    struct arena_block *blocks;
    char *next;
    size_t left, total;
};

void arena_deinit(struct arena *arena);

// Uninitialized, and aligned to 8 bytes.
void *arena_allocate(struct arena *arena, size_t size) __attribute__((returns_nonnull));

// A copy of the bytes, followed by a NUL.
void *arena_copy(struct arena *arena, const void *bytes, size_t size)
    __attribute__((returns_nonnull));
