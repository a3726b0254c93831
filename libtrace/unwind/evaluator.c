#include "libtrace/unwind/evaluator.h"

#include "libtrace/model/bytecode_place.h"
#include "libtrace/unwind/evaluator_code.h"

enum {
    LONGEST_DISPATCH = 32, // machine instructions
    FEWEST_DISPATCHES = 16,
    AGREEING_PERCENT = 95,
};

enum round { ROUND_NONE, ROUND_HANDLERS, ROUND_CASES };

struct knowledge {
    struct holders before, in_call;
    enum round round; // in which it was reached
};

struct evaluator {
    const struct abi *abi;
    struct evaluator_code code;
    struct knowledge *known; // by instruction
    struct holders at_handler;
};

struct vote {
    struct holder holder;
    size_t count, last_dispatch;
};

typedef ARRAY(struct vote) votes;

static const struct instruction *decoded(const struct evaluator *evaluator, size_t index) {
    return &evaluator->code.instructions.items[index].decoded;
}

static bool falls_through(const struct instruction *instruction) {
    return instruction->flow == FLOW_NEXT || instruction->flow == FLOW_BRANCH;
}

// Without optimization the handlers share one indirect jump.
static bool is_dispatch(const struct evaluator *evaluator, size_t index) {
    const struct evaluator_instruction *each = &evaluator->code.instructions.items[index];
    uint64_t target = each->decoded.flow == FLOW_JUMP
                          ? map_get(&evaluator->code.number_by_address,
                                    each->address + (uint64_t)each->decoded.distance)
                          : 0;
    return decoded(evaluator, target ? target - 1 : index)->flow == FLOW_INDIRECT_JUMP;
}

// The first of the instructions that lead straight to the jump.
static size_t start_of_dispatch(const struct evaluator *evaluator, size_t jump) {
    size_t start = jump;
    while (start && jump - start < LONGEST_DISPATCH && falls_through(decoded(evaluator, start - 1)))
        start--;
    return start;
}

// The holders at the jump, supposing that the instruction `read` fetches the opcode. Going back
// first finds the copies that were made before.
static struct holders holders_at_jump(const struct evaluator *evaluator, size_t start, size_t read,
                                      size_t jump) {
    struct memory_use use = decoded(evaluator, read)->memory;
    struct holders holders = {0};
    holders_add(&holders, (struct holder){.number = (uint8_t)use.base}, -(int64_t)use.offset,
                -(int64_t)use.offset);
    for (; read > start; read--) {
        struct holders earlier = holders;
        holders_retreat(&earlier, evaluator->abi, decoded(evaluator, read - 1));
        if (!earlier.count)
            break;
        holders = earlier;
    }
    for (; read < jump; read++)
        holders_advance(&holders, evaluator->abi, decoded(evaluator, read));
    return holders;
}

static void cast_vote(votes *all, struct holder holder, size_t dispatch) {
    ARRAY_EACH(vote, all) {
        if (memcmp(&vote->holder, &holder, sizeof holder) == 0) {
            vote->count += vote->last_dispatch != dispatch;
            vote->last_dispatch = dispatch;
            return;
        }
    }
    enum { MOST_CANDIDATES = 1024 };
    if (all->count < MOST_CANDIDATES)
        array_push(all, (struct vote){holder, 1, dispatch});
}

// A handler also reads its inline caches and other small things, so the jumps take a vote. It
// starts with the pointer at its instruction, or before 3.11 just past it.
static void elect_holders(struct evaluator *evaluator) {
    AUTO_ARRAY votes all = {0};
    size_t dispatches = 0;
    for (size_t jump = 0; jump < evaluator->code.instructions.count; jump++) {
        if (!is_dispatch(evaluator, jump))
            continue;
        bool has_voted = false;
        for (size_t start = start_of_dispatch(evaluator, jump), read = start; read < jump; read++) {
            struct memory_use use = decoded(evaluator, read)->memory;
            if (use.kind != MEMORY_NARROW_READ || use.base == evaluator->abi->stack_pointer)
                continue;
            struct holders holders = holders_at_jump(evaluator, start, read, jump);
            for (size_t i = 0; i < holders.count; i++) {
                if (holders.items[i].least == 0 || holders.items[i].least == BYTECODE_UNIT) {
                    cast_vote(&all, holders.items[i], jump);
                    has_voted = true;
                }
            }
        }
        dispatches += has_voted;
    }
    ARRAY_EACH(vote, &all) {
        if (dispatches >= FEWEST_DISPATCHES && vote->count * 100 >= dispatches * AGREEING_PERCENT)
            holders_add(&evaluator->at_handler, vote->holder, vote->holder.least,
                        vote->holder.most);
    }
}

typedef ARRAY(size_t) work_list;

// What an earlier round has concluded stays, and so does the start of a handler.
static void arrive(struct evaluator *evaluator, uint64_t address, const struct holders *holders,
                   enum round round, work_list *work) {
    uint64_t number = map_get(&evaluator->code.number_by_address, address);
    if (!number || evaluator->code.instructions.items[number - 1].is_handler)
        return;
    struct knowledge *known = &evaluator->known[number - 1];
    if (!known->round)
        *known = (struct knowledge){.before = *holders, .round = round};
    else if (known->round != round || !holders_join(&known->before, holders))
        return;
    array_push(work, number - 1);
}

// A call that has no use for the pointer, with only padding between it and code that is reached in
// another way, is to abort or its like.
static bool seems_final(const struct evaluator *evaluator, size_t call) {
    enum { MOST_PADDING = 8 };
    const struct evaluator_instruction *each = &evaluator->code.instructions.items[call];
    if (each->address + (uint64_t)each->decoded.distance == evaluator->code.fatal_error)
        return true;
    size_t count = evaluator->code.instructions.count;
    for (size_t next = call + 1;
         next < count && next - call <= MOST_PADDING && !evaluator->known[call].in_call.count;
         next++) {
        if (evaluator->code.instructions.items[next].is_target)
            return true;
        if (decoded(evaluator, next)->flow != FLOW_NEXT || decoded(evaluator, next)->effect_count)
            break;
    }
    return false;
}

static void follow(struct evaluator *evaluator, size_t first, struct holders holders,
                   enum round round) {
    AUTO_ARRAY work_list work = {0};
    evaluator->known[first] = (struct knowledge){.before = holders, .round = round};
    for (array_push(&work, first); work.count;) {
        size_t index = work.items[--work.count];
        const struct evaluator_instruction *each = &evaluator->code.instructions.items[index];
        enum flow flow = each->decoded.flow;
        holders = evaluator->known[index].before;
        holders_advance(&holders, evaluator->abi, &each->decoded);
        if (flow == FLOW_CALL)
            evaluator->known[index].in_call = holders;
        if (flow == FLOW_BRANCH || flow == FLOW_JUMP)
            arrive(evaluator, each->address + (uint64_t)each->decoded.distance, &holders, round,
                   &work);
        if (flow == FLOW_CALL ? !seems_final(evaluator, index) : falls_through(&each->decoded))
            arrive(evaluator, each->address + each->decoded.size, &holders, round, &work);
    }
}

static bool reads_opcode(const struct evaluator *evaluator, size_t jump) {
    for (size_t read = start_of_dispatch(evaluator, jump); read < jump; read++)
        if (decoded(evaluator, read)->memory.kind == MEMORY_NARROW_READ) {
            struct holders holders =
                holders_at_jump(evaluator, start_of_dispatch(evaluator, jump), read, jump);
            struct holders expected = evaluator->at_handler;
            if (!holders_join(&expected, &holders))
                return true;
        }
    return false;
}

// After a jump in the bytecode the old pointer is gone, but the new one is about to be used.
static void look_ahead(struct evaluator *evaluator, size_t jump) {
    struct holders holders = evaluator->at_handler;
    for (size_t start = start_of_dispatch(evaluator, jump), at = jump; holders.count; at--) {
        if (!evaluator->known[at].before.count)
            evaluator->known[at].before = holders;
        if (at == start)
            break;
        holders_retreat(&holders, evaluator->abi, decoded(evaluator, at - 1));
    }
}

// What no branch leads to is padding, or a case of a switch inside a handler.
static void follow_cases(struct evaluator *evaluator) {
    struct holders at_switch = {0};
    bool has_switch = false;
    for (size_t i = 0; i < evaluator->code.instructions.count; i++) {
        const struct holders *before = &evaluator->known[i].before;
        if (decoded(evaluator, i)->flow != FLOW_INDIRECT_JUMP || !before->count ||
            reads_opcode(evaluator, i))
            continue;
        if (!has_switch)
            at_switch = *before;
        holders_join(&at_switch, before);
        has_switch = true;
    }
    for (size_t i = 0; i < evaluator->code.instructions.count; i++)
        if (!evaluator->known[i].round)
            follow(evaluator, i, at_switch, ROUND_CASES);
}

static void analyze(struct evaluator *evaluator) {
    size_t count = evaluator->code.instructions.count;
    follow(evaluator, 0, (struct holders){0}, ROUND_HANDLERS);
    for (size_t i = 0; i < count; i++)
        if (evaluator->code.instructions.items[i].is_handler)
            follow(evaluator, i, evaluator->at_handler, ROUND_HANDLERS);
    follow_cases(evaluator);
    for (size_t i = 0; i < count; i++)
        if (is_dispatch(evaluator, i) && reads_opcode(evaluator, i))
            look_ahead(evaluator, i);
}

struct evaluator *evaluator_create(const struct abi *abi, const struct elf_file *file) {
    struct evaluator *evaluator = NEW(struct evaluator);
    evaluator->abi = abi;
    evaluator_code_init(&evaluator->code, abi, file);
    if (!evaluator->code.instructions.count) {
        evaluator_destroy(evaluator);
        return NULL;
    }
    evaluator->known =
        allocate_zeroed(evaluator->code.instructions.count, sizeof *evaluator->known);
    if (evaluator->code.has_handlers)
        elect_holders(evaluator);
    if (evaluator_is_understood(evaluator))
        analyze(evaluator);
    return evaluator;
}

void evaluator_destroy(struct evaluator *evaluator) {
    if (!evaluator)
        return;
    evaluator_code_deinit(&evaluator->code);
    free(evaluator->known);
    free(evaluator);
}

bool evaluator_is_understood(const struct evaluator *evaluator) {
    return evaluator->at_handler.count;
}

const struct holders *evaluator_holders(const struct evaluator *evaluator, uint64_t address,
                                        bool is_return) {
    const struct map *numbers = &evaluator->code.number_by_address;
    uint64_t number = is_return ? 0 : map_get(numbers, address);
    if (number)
        return &evaluator->known[number - 1].before;
    for (const uint8_t *size = evaluator->abi->call_sizes; is_return && *size; size++)
        if ((number = map_get(numbers, address - *size)) &&
            decoded(evaluator, number - 1)->size == *size)
            return &evaluator->known[number - 1].in_call;
    return NULL;
}
