#include "libtrace/base/interner.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { PREFETCH_GROUP = 32, CACHE_LINE = 64, MOST_PREFETCHED = 256 };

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
    struct interner_slot *slots = allocate_table(count, sizeof *slots);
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

static inline uint32_t add(struct interner *interner, const void *bytes, size_t size,
                           uint32_t hash) {
    if (2 * interner->entries.count >= interner->slot_count)
        grow(interner);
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

uint32_t interner_add(struct interner *interner, const void *bytes, size_t size) {
    return size ? add(interner, bytes, size, (uint32_t)XXH3_64bits(bytes, size)) : 0;
}

static const struct interner_slot *slot_at(const struct interner *interner, size_t at) {
    return &interner->slots[at & (interner->slot_count - 1)];
}

// The first entry with that hash, or 0.
static uint32_t likely_id(const struct interner *interner, uint32_t hash) {
    size_t at = hash;
    while (slot_at(interner, at)->id && slot_at(interner, at)->hash != hash)
        at++;
    return slot_at(interner, at)->id;
}

// A lookup reads a slot, then the address of its entry, then the entry. Each pass fetches one of
// these for a whole group of keys.
static void prefetch(const struct interner *interner, struct interner_key *keys, size_t count) {
    for (struct interner_key *key = keys; key < keys + count; key++) {
        key->hash = (uint32_t)XXH3_64bits(key->bytes, key->size);
        __builtin_prefetch(slot_at(interner, key->hash));
    }
    for (struct interner_key *key = keys; key < keys + count; key++) {
        key->id = likely_id(interner, key->hash);
        if (key->id)
            __builtin_prefetch(&interner->entries.items[key->id - 1]);
    }
    for (struct interner_key *key = keys; key < keys + count; key++)
        for (size_t at = 0; key->id && at <= key->size && at < MOST_PREFETCHED; at += CACHE_LINE)
            __builtin_prefetch(interner->entries.items[key->id - 1]->bytes + at);
}

void interner_add_all(struct interner *interner, struct interner_key *keys, size_t count) {
    if (!interner->slot_count)
        grow(interner);
    for (size_t i = 0; i < count; i++) {
        if (i % PREFETCH_GROUP == 0)
            prefetch(interner, keys + i, count - i < PREFETCH_GROUP ? count - i : PREFETCH_GROUP);
        keys[i].id = add(interner, keys[i].bytes, keys[i].size, keys[i].hash);
    }
}
