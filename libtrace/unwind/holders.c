#include "libtrace/unwind/holders.h"

#include "libtrace/base/memory.h"

// No instruction with its inline caches is longer. The limit also ends the analysis of a loop.
enum { FURTHEST = 60 };

static struct holder in_register(unsigned number) {
    return (struct holder){.number = (uint8_t)number};
}

static struct holder in_word(unsigned base, int32_t offset) {
    return (struct holder){.offset = offset, .number = (uint8_t)base, .is_word = true};
}

static const struct holder *find(const struct holders *holders, struct holder place) {
    for (const struct holder *each = holders->items; each < holders->items + holders->count; each++)
        if (each->number == place.number && each->is_word == place.is_word &&
            each->offset == place.offset)
            return each;
    return NULL;
}

void holders_add(struct holders *holders, struct holder place, int64_t least, int64_t most) {
    if (holders->count == LENGTH(holders->items) || least < -FURTHEST || most > FURTHEST ||
        find(holders, place))
        return;
    place.least = (int8_t)least;
    place.most = (int8_t)most;
    holders->items[holders->count++] = place;
}

// A word elsewhere is on the heap, which perf does not copy and any call may change.
static bool may_be_on_stack(const struct abi *abi, struct holder place) {
    return !place.is_word || place.number == abi->stack_pointer ||
           place.number == abi->frame_pointer;
}

// What `from` held in `before`, `to` now holds with `added` on top.
static void carry(struct holders *after, const struct holders *before, const struct abi *abi,
                  struct holder from, struct holder to, int64_t added) {
    const struct holder *source = find(before, from);
    if (source && may_be_on_stack(abi, to))
        holders_add(after, to, source->least + added, source->most + added);
}

static struct holders without_words(const struct holders *holders, unsigned base, int64_t offset,
                                    int64_t size) {
    struct holders kept = {0};
    for (const struct holder *each = holders->items; each < holders->items + holders->count; each++)
        if (!each->is_word || each->number != base || each->offset >= offset + size ||
            offset >= (int64_t)each->offset + WORD_SIZE)
            kept.items[kept.count++] = *each;
    return kept;
}

// The words that count from a register stay where they are if it only moves by a constant.
static struct holders without_register(const struct holders *holders, struct effect effect,
                                       int direction) {
    bool moves = effect.kind == EFFECT_SET && effect.base == effect.number;
    struct holders kept = {0};
    for (size_t i = 0; i < holders->count; i++) {
        struct holder each = holders->items[i];
        if (each.number != effect.number ||
            (each.is_word && moves &&
             !__builtin_sub_overflow(each.offset, (int64_t)direction * effect.offset,
                                     &each.offset)))
            kept.items[kept.count++] = each;
    }
    return kept;
}

// `direction` is 1 to go with the program, and -1 to go against it.
static void apply_effect(struct holders *holders, const struct abi *abi, struct effect effect,
                         int direction) {
    const struct holders before = *holders;
    struct holder from =
        effect.kind == EFFECT_SET ? in_register(effect.base) : in_word(effect.base, effect.offset);
    struct holder to = in_register(effect.number);
    int64_t added = effect.kind == EFFECT_SET ? effect.offset : 0;
    if (effect.kind == EFFECT_STORE) {
        to = from;
        from = in_register(effect.number);
        *holders = without_words(&before, effect.base, effect.offset, WORD_SIZE);
    } else {
        *holders = without_register(&before, effect, direction);
    }
    if (effect.kind != EFFECT_CLOBBER && direction > 0)
        carry(holders, &before, abi, from, to, added);
    else if (effect.kind != EFFECT_CLOBBER)
        carry(holders, &before, abi, to, from, -added);
}

static void apply_memory_use(struct holders *holders, const struct abi *abi, struct memory_use use,
                             int direction) {
    if (use.kind != MEMORY_ADD && use.kind != MEMORY_OVERWRITE)
        return;
    const struct holders before = *holders;
    struct holder word = in_word(use.base, use.offset);
    *holders = without_words(&before, use.base, use.offset,
                             use.kind == MEMORY_ADD ? WORD_SIZE : use.amount);
    if (use.kind == MEMORY_ADD)
        carry(holders, &before, abi, word, word, (int64_t)direction * use.amount);
}

static void apply_call(struct holders *holders, const struct abi *abi) {
    size_t kept = 0;
    for (size_t i = 0; i < holders->count; i++)
        if (holders->items[i].is_word || abi->callee_saved & register_bit(holders->items[i].number))
            holders->items[kept++] = holders->items[i];
    holders->count = kept;
}

void holders_advance(struct holders *holders, const struct abi *abi,
                     const struct instruction *instruction) {
    apply_memory_use(holders, abi, instruction->memory, 1);
    for (size_t i = 0; i < instruction->effect_count && holders->count; i++)
        apply_effect(holders, abi, instruction->effects[i], 1);
    if (instruction->flow == FLOW_CALL)
        apply_call(holders, abi);
}

void holders_retreat(struct holders *holders, const struct abi *abi,
                     const struct instruction *instruction) {
    if (instruction->flow == FLOW_CALL)
        apply_call(holders, abi);
    for (size_t i = instruction->effect_count; i--;)
        apply_effect(holders, abi, instruction->effects[i], -1);
    apply_memory_use(holders, abi, instruction->memory, -1);
}

bool holders_join(struct holders *holders, const struct holders *other) {
    struct holders common = {0};
    for (const struct holder *each = holders->items; each < holders->items + holders->count;
         each++) {
        const struct holder *twin = find(other, *each);
        if (twin)
            holders_add(&common, *each, twin->least < each->least ? twin->least : each->least,
                        twin->most > each->most ? twin->most : each->most);
    }
    bool changed = common.count != holders->count ||
                   memcmp(common.items, holders->items, common.count * sizeof *common.items) != 0;
    *holders = common;
    return changed;
}

bool holders_read(const struct holders *holders, const struct snapshot *frame, uint64_t *first,
                  uint64_t *last) {
    *first = 0;
    *last = UINT64_MAX;
    for (const struct holder *each = holders->items; each < holders->items + holders->count;
         each++) {
        if (!frame_knows(frame, each->number))
            continue;
        uint64_t value = frame->registers[each->number];
        if (each->is_word && frame_read(frame, value + (uint64_t)each->offset, &value) != STEP_DONE)
            continue;
        uint64_t lowest = value - (uint64_t)each->most, highest = value - (uint64_t)each->least;
        *first = lowest > *first ? lowest : *first;
        *last = highest < *last ? highest : *last;
    }
    return *first && *first <= *last;
}
