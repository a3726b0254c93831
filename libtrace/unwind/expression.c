#include "libtrace/unwind/expression.h"

#include <dwarf.h>

enum { MAX_VALUES = 32, MAX_OPERATIONS = 256 };

struct machine {
    const struct expression_scope *scope;
    uint64_t values[MAX_VALUES];
    size_t count;
    enum step outcome;
};

static uint64_t fail(struct machine *machine, enum step outcome) {
    if (machine->outcome == STEP_DONE)
        machine->outcome = outcome;
    return 0;
}

static void push(struct machine *machine, uint64_t value) {
    if (machine->count < MAX_VALUES)
        machine->values[machine->count++] = value;
    else
        fail(machine, STEP_UNKNOWN);
}

static uint64_t peek(struct machine *machine, uint64_t depth) {
    return depth < machine->count ? machine->values[machine->count - 1 - depth]
                                  : fail(machine, STEP_UNKNOWN);
}

static uint64_t pop(struct machine *machine) {
    return machine->count ? machine->values[--machine->count] : fail(machine, STEP_UNKNOWN);
}

// Moves the top value below the next `count` - 1.
static void sink(struct machine *machine, size_t count) {
    if (machine->count < count) {
        fail(machine, STEP_UNKNOWN);
        return;
    }
    uint64_t *lowest = machine->values + machine->count - count, top = lowest[count - 1];
    memmove(lowest + 1, lowest, (count - 1) * sizeof *lowest);
    *lowest = top;
}

static uint64_t register_value(struct machine *machine, uint64_t number) {
    const struct expression_scope *scope = machine->scope;
    // The rule for x86-64's PLT reads the instruction pointer by this number.
    if (number == scope->abi->return_column && scope->abi->link_register == NO_REGISTER)
        return scope->frame->pc;
    return frame_knows(scope->frame, number) ? scope->frame->registers[number]
                                             : fail(machine, STEP_UNKNOWN);
}

static uint64_t load(struct machine *machine, uint64_t address, uint64_t size) {
    uint64_t word = 0;
    fail(machine, frame_read(machine->scope->frame, address, &word));
    return size < WORD_SIZE ? word & ((UINT64_C(1) << 8 * size) - 1) : word;
}

static uint64_t combine(struct machine *machine, uint8_t atom) {
    uint64_t b = pop(machine), a = pop(machine);
    int64_t signed_a = (int64_t)a, signed_b = (int64_t)b;
    switch (atom) {
    case DW_OP_and:
        return a & b;
    case DW_OP_or:
        return a | b;
    case DW_OP_xor:
        return a ^ b;
    case DW_OP_plus:
        return a + b;
    case DW_OP_minus:
        return a - b;
    case DW_OP_mul:
        return a * b;
    case DW_OP_div:
        if (signed_b == -1)
            return -a;
        return b ? (uint64_t)(signed_a / signed_b) : fail(machine, STEP_UNKNOWN);
    case DW_OP_mod:
        return b ? a % b : fail(machine, STEP_UNKNOWN);
    case DW_OP_shl:
        return b < 64 ? a << b : 0;
    case DW_OP_shr:
        return b < 64 ? a >> b : 0;
    case DW_OP_shra:
        return (uint64_t)(signed_a >> (b < 64 ? b : 63));
    case DW_OP_eq:
        return a == b;
    case DW_OP_ne:
        return a != b;
    case DW_OP_lt:
        return signed_a < signed_b;
    case DW_OP_le:
        return signed_a <= signed_b;
    case DW_OP_gt:
        return signed_a > signed_b;
    case DW_OP_ge:
        return signed_a >= signed_b;
    default:
        return fail(machine, STEP_UNKNOWN);
    }
}

// The value that an operation pushes, after it has popped its operands.
static uint64_t compute(struct machine *machine, const Dwarf_Op *operation) {
    switch (operation->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return (uint64_t)(operation->atom - DW_OP_lit0);
    case DW_OP_const1u ... DW_OP_consts:
        return operation->number;
    case DW_OP_reg0 ... DW_OP_reg31:
        return register_value(machine, (uint64_t)(operation->atom - DW_OP_reg0));
    case DW_OP_regx:
        return register_value(machine, operation->number);
    case DW_OP_breg0 ... DW_OP_breg31:
        return register_value(machine, (uint64_t)(operation->atom - DW_OP_breg0)) +
               operation->number;
    case DW_OP_bregx:
        return register_value(machine, operation->number) + operation->number2;
    case DW_OP_call_frame_cfa:
        return machine->scope->cfa;
    case DW_OP_dup:
        return peek(machine, 0);
    case DW_OP_over:
        return peek(machine, 1);
    case DW_OP_pick:
        return peek(machine, operation->number);
    case DW_OP_deref:
        return load(machine, pop(machine), WORD_SIZE);
    case DW_OP_deref_size:
        return load(machine, pop(machine), operation->number);
    case DW_OP_plus_uconst:
        return pop(machine) + operation->number;
    case DW_OP_neg:
        return -pop(machine);
    case DW_OP_not:
        return ~pop(machine);
    case DW_OP_abs: {
        uint64_t value = pop(machine);
        return (int64_t)value < 0 ? -value : value;
    }
    default:
        return combine(machine, operation->atom);
    }
}

// Returns whether the operation jumps.
static bool execute(struct machine *machine, const Dwarf_Op *operation) {
    switch (operation->atom) {
    case DW_OP_skip:
        return true;
    case DW_OP_bra:
        return pop(machine);
    case DW_OP_nop:
    case DW_OP_stack_value:
        break;
    case DW_OP_drop:
        pop(machine);
        break;
    case DW_OP_swap:
        sink(machine, 2);
        break;
    case DW_OP_rot:
        sink(machine, 3);
        break;
    default:
        push(machine, compute(machine, operation));
    }
    return false;
}

// The index of the operation that a jump leads to; `count` for the end.
static size_t jump_target(const Dwarf_Op *operations, size_t count, const Dwarf_Op *jump) {
    const uint64_t jump_size = 3;
    uint64_t offset = jump->offset + jump_size + (uint64_t)(int16_t)jump->number;
    size_t index = 0;
    while (index < count && operations[index].offset != offset)
        index++;
    return index;
}

enum step expression_evaluate(const Dwarf_Op *operations, size_t count,
                              const struct expression_scope *scope, uint64_t *result) {
    struct machine machine = {.scope = scope};
    for (size_t at = 0, done = 0; at < count && machine.outcome == STEP_DONE; done++) {
        if (done == MAX_OPERATIONS)
            return STEP_UNKNOWN;
        const Dwarf_Op *operation = &operations[at];
        at = execute(&machine, operation) ? jump_target(operations, count, operation) : at + 1;
    }
    *result = pop(&machine);
    return machine.outcome;
}
