#include "libtrace/unwind/prologue.h"

#include "libtrace/base/padding.h"

enum { LARGEST_FUNCTION = 1 << 20 };

// What is known before one instruction. Offsets count from the CFA, and are 0 where unused.
ASSERT_NO_PADDING
struct layout {
    uint32_t intact;   // registers that hold what the caller left in them
    uint32_t anchored; // those that hold the CFA + value[N]
    uint32_t saved;    // those whose caller's values are at the CFA + slot[N]
    uint32_t stashed;  // those whose caller's values may have been put where we cannot follow
    uint32_t dropped;  // those whose caller's values were overwritten, and are nowhere
    int32_t spill; // where its own frame pointer was put aside, as Go's write barrier does; else 0
    int32_t value[REGISTER_COUNT], slot[REGISTER_COUNT];
};
END_NO_PADDING

// Layouts go by their numbers in `layouts`; 0 is for code that has not been reached.
struct path {
    size_t offset;
    uint32_t layout;
};

struct reader {
    const struct abi *abi;
    struct cursor code;
    struct interner *layouts;
    uint32_t *layout_by_offset;
    // A call may never return, and be followed by unrelated code, so other paths go first.
    ARRAY(struct path) branches, returns;
    uint32_t at_switch; // the layout at the indirect jump with the deepest stack
};

void prologues_deinit(struct prologues *prologues) {
    ARRAY_EACH(table, &prologues->layout_by_offset)
        free(*table);
    array_deinit(&prologues->layout_by_offset);
    interner_deinit(&prologues->functions);
    interner_deinit(&prologues->layouts);
}

static struct layout entry_layout(const struct abi *abi) {
    struct layout layout = {.intact = abi->callee_saved | register_bit(abi->link_register),
                            .anchored = register_bit(abi->stack_pointer)};
    layout.value[abi->stack_pointer] = abi->link_register == NO_REGISTER ? -WORD_SIZE : 0;
    return layout;
}

static void clobber(struct layout *layout, unsigned number) {
    layout->intact &= ~register_bit(number);
    layout->anchored &= ~register_bit(number);
    layout->value[number] = 0;
}

static void overwrite(struct layout *layout, unsigned number) {
    layout->dropped |= layout->intact & ~layout->saved & ~layout->stashed & register_bit(number);
    clobber(layout, number);
}

static void forget_slot(struct layout *layout, unsigned number) {
    layout->saved &= ~register_bit(number);
    layout->slot[number] = 0;
}

static void apply(struct layout *layout, struct effect effect) {
    uint32_t bit = register_bit(effect.number);
    int32_t offset = 0;
    bool in_frame = effect.kind != EFFECT_CLOBBER && layout->anchored & register_bit(effect.base) &&
                    !__builtin_add_overflow(layout->value[effect.base], effect.offset, &offset);
    if (effect.kind == EFFECT_SET)
        layout->stashed |= layout->intact & register_bit(effect.base);
    if (effect.kind == EFFECT_STORE) {
        layout->stashed |= in_frame ? 0 : layout->intact & bit;
        if (in_frame && layout->intact & ~layout->saved & bit) {
            layout->saved |= bit;
            layout->slot[effect.number] = offset;
        }
        return;
    }
    overwrite(layout, effect.number);
    if (in_frame && effect.kind == EFFECT_SET) {
        layout->anchored |= bit;
        layout->value[effect.number] = offset;
    } else if (in_frame && layout->saved & bit && layout->slot[effect.number] == offset) {
        layout->intact |= bit;
        forget_slot(layout, effect.number);
    }
}

static void apply_with_spill(struct layout *layout, struct effect effect, unsigned frame_pointer) {
    uint32_t bit = register_bit(frame_pointer);
    int32_t place = 0;
    if (effect.number == frame_pointer && layout->saved & bit &&
        layout->anchored & register_bit(effect.base))
        place = (int32_t)((int64_t)layout->value[effect.base] + effect.offset);
    if (place && effect.kind == EFFECT_STORE)
        layout->spill =
            layout->anchored & bit && layout->value[frame_pointer] == layout->slot[frame_pointer]
                ? place
                : 0;
    apply(layout, effect);
    if (place && effect.kind == EFFECT_LOAD && place == layout->spill) {
        layout->anchored |= bit;
        layout->value[frame_pointer] = layout->slot[frame_pointer];
        layout->spill = 0;
    }
}

static const struct layout *layout_of(const struct interner *layouts, uint32_t number) {
    static const struct layout nothing_known;
    return number ? interner_bytes(layouts, number) : &nothing_known;
}

static uint32_t after_instruction(struct reader *reader, uint32_t before,
                                  const struct instruction *instruction) {
    if (!instruction->effect_count && instruction->flow != FLOW_CALL)
        return before;
    struct layout layout = *layout_of(reader->layouts, before);
    for (size_t i = 0; i < instruction->effect_count; i++)
        apply_with_spill(&layout, instruction->effects[i], reader->abi->frame_pointer);
    uint32_t preserved = reader->abi->callee_saved | register_bit(reader->abi->stack_pointer);
    for (unsigned number = 0; instruction->flow == FLOW_CALL && number < REGISTER_COUNT; number++)
        if (!(preserved & register_bit(number)))
            overwrite(&layout, number);
    // Of other registers this would only make more layouts.
    uint32_t marks =
        register_bit(reader->abi->frame_pointer) | register_bit(reader->abi->link_register);
    layout.stashed &= marks;
    layout.dropped &= marks;
    if (memcmp(&layout, layout_of(reader->layouts, before), sizeof layout) == 0)
        return before;
    return interner_add(reader->layouts, &layout, sizeof layout);
}

// What holds on both paths. It is never more than `known`, which is why reading comes to an end.
static uint32_t join(struct reader *reader, uint32_t known, uint32_t arriving) {
    if (!known || known == arriving)
        return arriving;
    struct layout layout = *layout_of(reader->layouts, known);
    const struct layout *other = layout_of(reader->layouts, arriving);
    layout.intact &= other->intact;
    layout.dropped &= other->dropped;
    layout.spill = layout.spill == other->spill ? layout.spill : 0;
    layout.stashed |= other->stashed;
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        uint32_t bit = register_bit(number);
        if (layout.anchored & bit &&
            (!(other->anchored & bit) || other->value[number] != layout.value[number]))
            clobber(&layout, number);
        if (!(other->saved & bit) || other->slot[number] != layout.slot[number])
            forget_slot(&layout, number);
    }
    if (memcmp(&layout, layout_of(reader->layouts, known), sizeof layout) == 0)
        return known;
    // Working code can find its frame, so a path on which it could not is never taken.
    return layout.anchored ? interner_add(reader->layouts, &layout, sizeof layout) : known;
}

static void note_switch(struct reader *reader, uint32_t layout) {
    unsigned sp = reader->abi->stack_pointer;
    if (!reader->at_switch || layout_of(reader->layouts, layout)->value[sp] <
                                  layout_of(reader->layouts, reader->at_switch)->value[sp])
        reader->at_switch = layout;
}

// Reads on until control leaves, or meets code for which this path brings nothing new.
static void follow(struct reader *reader, struct path path) {
    while (path.offset < reader->code.left) {
        uint32_t *known = &reader->layout_by_offset[path.offset];
        uint32_t before = *known, layout = join(reader, before, path.layout);
        struct instruction instruction;
        struct cursor rest =
            cursor_range(reader->code, path.offset, reader->code.left - path.offset);
        if (layout == *known || !reader->abi->decode(rest, &instruction))
            return;
        *known = layout;
        for (size_t i = 1; i < instruction.size; i++)
            known[i] = known[i] == before ? layout : join(reader, known[i], layout);
        path.layout = after_instruction(reader, layout, &instruction);
        if (instruction.flow == FLOW_BRANCH || instruction.flow == FLOW_JUMP)
            array_push(&reader->branches,
                       (struct path){path.offset + (size_t)instruction.distance, path.layout});
        path.offset += instruction.size;
        if (instruction.flow == FLOW_CALL)
            array_push(&reader->returns, path);
        if (instruction.flow == FLOW_INDIRECT_JUMP)
            note_switch(reader, path.layout);
        if (instruction.flow != FLOW_NEXT && instruction.flow != FLOW_BRANCH)
            return;
    }
}

static void follow_all(struct reader *reader, struct path first) {
    follow(reader, first);
    while (reader->branches.count || reader->returns.count)
        follow(reader, reader->branches.count ? reader->branches.items[--reader->branches.count]
                                              : reader->returns.items[--reader->returns.count]);
}

static uint32_t *read_function(struct interner *layouts, const struct abi *abi,
                               struct cursor code) {
    struct reader reader = {.abi = abi, .code = code, .layouts = layouts};
    reader.layout_by_offset = allocate_zeroed(code.left, sizeof(uint32_t));
    struct layout entry = entry_layout(abi);
    follow_all(&reader, (struct path){0, interner_add(layouts, &entry, sizeof entry)});
    // What no branch leads to is reached through a jump table, if there is one.
    for (size_t offset = 0; reader.at_switch && offset < code.left; offset++)
        if (!reader.layout_by_offset[offset])
            follow_all(&reader, (struct path){offset, reader.at_switch});
    array_deinit(&reader.branches);
    array_deinit(&reader.returns);
    return reader.layout_by_offset;
}

static bool make_rule(const struct abi *abi, const struct layout *layout, struct rule *rule) {
    uint32_t link = register_bit(abi->link_register);
    uint32_t anchors = layout->anchored & register_bit(abi->stack_pointer);
    if (!anchors)
        anchors = layout->anchored & abi->callee_saved;
    if (!anchors || link & ~(layout->intact | layout->saved))
        return false;
    *rule =
        (struct rule){.kind = RULE_OFFSETS,
                      .cfa_register = (uint8_t)__builtin_ctz(anchors),
                      .return_register = link & ~layout->saved ? abi->link_register : NO_REGISTER,
                      .return_offset = link ? layout->slot[abi->link_register] : -WORD_SIZE,
                      .lost = link | (abi->callee_saved & ~layout->intact & ~layout->saved)};
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (layout->saved & abi->callee_saved & register_bit(number))
            rule_save(rule, number, layout->slot[number]);
    return !__builtin_sub_overflow(0, layout->value[rule->cfa_register], &rule->cfa_offset);
}

struct rule prologue_entry_rule(const struct abi *abi) {
    struct layout layout = entry_layout(abi);
    struct rule rule = {0};
    make_rule(abi, &layout, &rule);
    return rule;
}

static const struct layout *layout_at(struct prologues *prologues, const struct abi *abi,
                                      struct cursor function, uint64_t offset) {
    if (offset >= function.left || function.left > LARGEST_FUNCTION)
        return layout_of(&prologues->layouts, 0);
    uintptr_t key[] = {(uintptr_t)function.at, function.left};
    uint32_t **table = array_at(&prologues->layout_by_offset,
                                interner_add(&prologues->functions, key, sizeof key));
    if (!*table)
        *table = read_function(&prologues->layouts, abi, function);
    return layout_of(&prologues->layouts, (*table)[offset]);
}

bool prologue_find_rule(struct prologues *prologues, const struct abi *abi, struct cursor function,
                        uint64_t offset, struct rule *rule) {
    return make_rule(abi, layout_at(prologues, abi, function, offset), rule);
}

enum frame_shape prologue_find_shape(struct prologues *prologues, const struct abi *abi,
                                     struct cursor function, uint64_t offset) {
    const struct layout *layout = layout_at(prologues, abi, function, offset);
    unsigned number = abi->frame_pointer;
    uint32_t pointer = register_bit(number), link = register_bit(abi->link_register);
    if (layout->dropped & (pointer | link))
        return SHAPE_ROOT;
    if (layout->anchored & layout->saved & pointer && layout->value[number] == layout->slot[number])
        return SHAPE_FRAMED;
    if (layout->intact & pointer)
        return layout->intact & link ? SHAPE_LINKED : SHAPE_FRAMELESS;
    return layout->saved & pointer ? SHAPE_REUSED : SHAPE_UNKNOWN;
}
