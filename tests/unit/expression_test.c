#include "libtrace/unwind/expression.h"

#include <dwarf.h>

#include "libtrace/base/memory.h"
#include "tests/lib/unit.h"

enum { RSP = 7, STACK = 0x7000 };

static const uint64_t words[] = {0x1122334455667788, 42};

static enum step evaluate(const Dwarf_Op *operations, size_t count, uint64_t pc, uint64_t *result) {
    struct snapshot frame = {.pc = pc,
                             .known_registers = 1 << RSP,
                             .registers[RSP] = STACK,
                             .stack_address = STACK,
                             .stack = (const uint8_t *)words,
                             .stack_size = sizeof words};
    struct expression_scope scope = {.abi = abi_of(ARCH_X86_64), .frame = &frame};
    return expression_evaluate(operations, count, &scope, result);
}

#define OP(name, ...)                                                                              \
    { .atom = DW_OP_##name, __VA_ARGS__ }
#define EVALUATE(pc, result, ...)                                                                  \
    evaluate((Dwarf_Op[]){__VA_ARGS__}, LENGTH(((Dwarf_Op[]){__VA_ARGS__})), pc, result)

TEST(the_rule_for_a_plt_counts_the_push_from_its_eleventh_byte) {
    for (uint64_t pc = 0x1020, cfa; pc < 0x1030; pc++) {
        assert_int_equal(EVALUATE(pc, &cfa, OP(breg7, .number = 8), OP(breg16), OP(lit15), OP(and),
                                  OP(lit11), OP(ge), OP(lit3), OP(shl), OP(plus)),
                         STEP_DONE);
        assert_int_equal(cfa, STACK + (pc < 0x102b ? 8 : 16));
    }
}

TEST(memory_is_read_from_the_copy_alone) {
    uint64_t value;
    assert_int_equal(EVALUATE(0, &value, OP(breg7), OP(deref_size, .number = 2)), STEP_DONE);
    assert_int_equal(value, 0x7788);
    assert_int_equal(EVALUATE(0, &value, OP(breg7, .number = 9), OP(deref)), STEP_PAST_COPY);
    assert_int_equal(EVALUATE(0, &value, OP(lit0), OP(deref)), STEP_ASTRAY);
    assert_int_equal(EVALUATE(0, &value, OP(breg3)), STEP_UNKNOWN);
}

TEST(rot_sinks_the_top_value_to_third_place) {
    uint64_t value;
    assert_int_equal(
        EVALUATE(0, &value, OP(lit1), OP(lit2), OP(lit9), OP(rot), OP(minus), OP(minus)),
        STEP_DONE);
    assert_int_equal(value, 9 - (1 - 2));
}

TEST(a_branch_is_taken_on_anything_but_zero) {
    for (uint64_t condition = 0, value; condition < 2; condition++) {
        EVALUATE(0, &value, OP(lit5), OP(const1u, .number = condition, .offset = 1),
                 OP(bra, .number = 1, .offset = 3), OP(lit6, .offset = 6), OP(nop, .offset = 7));
        assert_int_equal(value, condition ? 5 : 6);
    }
}

TEST(any_operations_come_to_an_end) {
    static const uint64_t numbers[] = {0, 1, 64, (uint64_t)-3, UINT64_MAX, UINT64_C(1) << 63};
    uint64_t seed = 1, value;
    size_t done = 0;
    for (int round = 0; round < 100000; round++) {
        Dwarf_Op operations[6];
        for (size_t i = 0; i < LENGTH(operations); i++)
            operations[i] =
                (Dwarf_Op){.atom = i < 3 ? DW_OP_constu : (uint8_t)random_below(&seed, 0x30),
                           .number = numbers[random_below(&seed, LENGTH(numbers))],
                           .offset = i};
        done += evaluate(operations, LENGTH(operations), 0, &value) == STEP_DONE;
    }
    assert_in_range(done, 1000, 99000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_rule_for_a_plt_counts_the_push_from_its_eleventh_byte),
        cmocka_unit_test(memory_is_read_from_the_copy_alone),
        cmocka_unit_test(rot_sinks_the_top_value_to_third_place),
        cmocka_unit_test(a_branch_is_taken_on_anything_but_zero),
        cmocka_unit_test(any_operations_come_to_an_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
