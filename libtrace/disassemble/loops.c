#include "libtrace/disassemble/loops.h"

static const size_t nowhere = SIZE_MAX;

static size_t jump_target(const struct listed_instructions *instructions, size_t index) {
    struct decoded decoded = instructions->items[index].decoded;
    if (!decoded.has_target || decoded.flow == FLOW_CALL)
        return nowhere;
    const struct listed_instruction *target = listed_instruction_at(instructions, decoded.target);
    return target ? (size_t)(target - instructions->items) : nowhere;
}

// The cases of a switch are behind an indirect jump, which may therefore lead anywhere.
static bool leads_forward(const struct listed_instructions *instructions, const size_t *targets,
                          size_t first, size_t last) {
    bool reached[LONGEST_LOOP + 1];
    memset(reached, 0, last - first + 1);
    reached[0] = true;
    for (size_t i = first; i < last; i++) {
        enum flow flow = instructions->items[i].decoded.flow;
        if (!reached[i - first])
            continue;
        if (flow == FLOW_INDIRECT_JUMP && !instructions->items[i].decoded.slot)
            return true;
        if (flow == FLOW_NEXT || flow == FLOW_CALL || flow == FLOW_BRANCH)
            reached[i + 1 - first] = true;
        if (targets[i] > i && targets[i] <= last)
            reached[targets[i] - first] = true;
    }
    return reached[last - first];
}

void loops_mark(struct listed_instructions *instructions) {
    AUTO_FREE size_t *targets = allocate_zeroed(instructions->count + 1, sizeof *targets);
    for (size_t i = 0; i < instructions->count; i++)
        targets[i] = jump_target(instructions, i);
    // From the end, so that a loop with several jumps back reaches to the last of them.
    for (size_t last = instructions->count; last--;) {
        size_t first = targets[last];
        if (first > last || last - first >= LONGEST_LOOP ||
            instructions->items[first].starts_loop ||
            !leads_forward(instructions, targets, first, last))
            continue;
        instructions->items[first].starts_loop = instructions->items[last].ends_loop = true;
        for (size_t i = first; i <= last; i++)
            instructions->items[i].loop_depth++;
    }
}
