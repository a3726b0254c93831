#include "libtrace/base/arena.h"

#include <string.h>

#include "libtrace/base/memory.h"

enum { SMALLEST_BLOCK = 4096, LARGEST_BLOCK = 16 << 20 };

struct arena_block {
    struct arena_block *previous;
    char bytes[];
};

void arena_deinit(struct arena *arena) {
    while (arena->blocks) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->previous;
        free(block);
    }
    *arena = (struct arena){0};
}

static void add_block(struct arena *arena, size_t needed) {
    size_t size = arena->total < LARGEST_BLOCK ? arena->total + SMALLEST_BLOCK : LARGEST_BLOCK;
    if (size < needed)
        size = needed;
    struct arena_block *block = reallocate(NULL, 1, sizeof *block + size);
    block->previous = arena->blocks;
    *arena = (struct arena){block, block->bytes, size, arena->total + size};
}

void *arena_allocate(struct arena *arena, size_t size) {
    size = (size + 7) & ~(size_t)7;
    if (size >= arena->left)
        add_block(arena, size);
    void *piece = arena->next;
    arena->next += size;
    arena->left -= size;
    return piece;
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size) {
    char *copy = arena_allocate(arena, size + 1);
    if (size)
        memcpy(copy, bytes, size);
    copy[size] = '\0';
    return copy;
}
