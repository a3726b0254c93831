#include "libtrace/base/interner.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

struct interner_slot {
    uint32_t hash, id;
};

void interner_deinit(struct interner *interner) {
    array_deinit(&interner->entries);
    free(interner->slots);
    arena_deinit(&interner->arena);
    *interner = (struct interner){0};
}

static void grow(struct interner *interner) {
    size_t count = interner->slot_count ? 2 * interner->slot_count : 64;
    struct interner_slot *slots = allocate_zeroed(count, sizeof *slots);
    for (size_t i = 0; i < interner->slot_count; i++) {
        if (!interner->slots[i].id)
            continue;
        size_t at = interner->slots[i].hash & (count - 1);
        while (slots[at].id)
            at = (at + 1) & (count - 1);
        slots[at] = interner->slots[i];
    }
    free(interner->slots);
    interner->slots = slots;
    interner->slot_count = count;
}

// The slot that holds the bytes, or the free one where they belong.
static struct interner_slot *probe(const struct interner *interner, const void *bytes, size_t size,
                                   uint32_t hash) {
    for (size_t at = hash;; at++) {
        struct interner_slot *slot = &interner->slots[at & (interner->slot_count - 1)];
        if (!slot->id)
            return slot;
        if (slot->hash != hash)
            continue;
        const struct interned *entry = interner->entries.items[slot->id - 1];
        if (entry->size == size && memcmp(entry->bytes, bytes, size) == 0)
            return slot;
    }
}

uint32_t interner_find(const struct interner *interner, const void *bytes, size_t size) {
    if (!size || !interner->slot_count)
        return 0;
    return probe(interner, bytes, size, (uint32_t)XXH3_64bits(bytes, size))->id;
}

uint32_t interner_add(struct interner *interner, const void *bytes, size_t size) {
    if (!size)
        return 0;
    if (2 * interner->entries.count >= interner->slot_count)
        grow(interner);
    uint32_t hash = (uint32_t)XXH3_64bits(bytes, size);
    struct interner_slot *slot = probe(interner, bytes, size, hash);
    if (slot->id)
        return slot->id;
    if (interner->entries.count >= INT32_MAX)
        out_of_memory();
    struct interned *entry = arena_allocate(&interner->arena, sizeof *entry + size + 1);
    entry->size = size;
    memcpy(entry->bytes, bytes, size);
    entry->bytes[size] = '\0';
    array_push(&interner->entries, entry);
    *slot = (struct interner_slot){hash, (uint32_t)interner->entries.count};
    return slot->id;
}
