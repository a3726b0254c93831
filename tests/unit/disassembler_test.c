#include "libtrace/disassemble/disassembler.h"
#include "libtrace/disassemble/loops.h"
#include "tests/lib/unit.h"

#define CODE(bytes) cursor_over(bytes, sizeof(bytes) - 1)

// The text must contain `part`, unless this capstone shows the instruction as bytes.
static void check(enum architecture architecture, struct cursor code, size_t size,
                  const char *part) {
    struct disassembler *disassembler = disassembler_create(architecture, false);
    AUTO_ARRAY struct buffer text = {0};
    struct decoded decoded = disassembler_decode(disassembler, code, 0x1000, &text);
    assert_int_equal(decoded.size, size);
    assert_non_null(strstr(buffer_text(&text), decoded.is_known ? part : ".byte"));
    disassembler_destroy(disassembler);
}

// The bytes are those that GNU as gives.
TEST(new_instructions_have_their_true_size) {
    check(ARCH_X86_64, CODE("\x62\xf2\x76\x48\x52\x40\x01\x90"), 7, "vdpbf16ps");
    check(ARCH_X86_64, CODE("\x62\xf5\x74\x48\x58\xc2\x90"), 6, "vaddph");
    check(ARCH_X86_64, CODE("\x62\xf3\x75\x48\x25\xc2\x96\x90"), 7, "vpternlogd");
    check(ARCH_X86_64, CODE("\xc4\xe2\x7b\x4b\x04\x08\x90"), 6, "tileloadd");
    check(ARCH_X86_64, CODE("\xc5\xfb\x93\xc1\x90"), 4, "kmovd");
    check(ARCH_AARCH64, CODE("\x20\x00\xa2\x04\x00"), 4, "add");
}

TEST(an_index_is_a_vector_only_in_a_gather) {
    check(ARCH_X86_64, CODE("\x62\xf1\xff\x00\x59\x04\xcf"), 7, "(%rdi, %rcx, 8), %xmm16");
    check(ARCH_X86_64, CODE("\xc4\xe2\x69\x90\x04\x8f"), 6, "(%rdi, %xmm1, 4)");
}

TEST(random_bytes_are_covered_exactly) {
    uint64_t seed = 1;
    for (int round = 0; round < 4000; round++) {
        struct disassembler *disassembler =
            disassembler_create(round % 3 ? ARCH_X86_64 : ARCH_AARCH64, round % 2);
        size_t size = 1 + random_below(&seed, 40);
        AUTO_FREE uint8_t *bytes = allocate_zeroed(size, 1);
        for (size_t i = 0; i < size; i++)
            bytes[i] = (uint8_t)random_below(&seed, 256);
        for (struct cursor code = cursor_over(bytes, size); code.left;) {
            AUTO_ARRAY struct buffer text = {0};
            struct decoded decoded = disassembler_decode(disassembler, code, 0, &text);
            assert_in_range(decoded.size, 1, code.left);
            assert_true(text.count);
            cursor_take(&code, decoded.size);
        }
        disassembler_destroy(disassembler);
    }
}

// Each character of `program` is an instruction: '.' goes on, 'r' returns, a digit branches to
// that instruction, and a letter from 'A' jumps to it.
static void check_loops(const char *program, const char *depths) {
    AUTO_ARRAY struct listed_instructions instructions = {0};
    for (const char *at = program; *at; at++) {
        struct decoded decoded = {.size = 1, .flow = *at == 'r' ? FLOW_RETURN : FLOW_NEXT};
        if (*at != '.' && *at != 'r')
            decoded = (struct decoded){.size = 1,
                                       .flow = *at < 'A' ? FLOW_BRANCH : FLOW_JUMP,
                                       .has_target = true,
                                       .target = (uint64_t)(*at - (*at < 'A' ? '0' : 'A'))};
        array_push(&instructions,
                   (struct listed_instruction){.address = instructions.count, .decoded = decoded});
    }
    loops_mark(&instructions);
    ARRAY_EACH(instruction, &instructions)
        assert_int_equal(instruction->loop_depth, *depths++ - '0');
}

TEST(loops_nest_and_reach_to_their_last_jump_back) {
    check_loops("...2.1r", "0122110");
    check_loops("..1.1r", "011110");
    check_loops(".1r", "010");
}

TEST(a_jump_back_from_code_out_of_line_is_no_loop) {
    check_loops("4..r.B", "000000");
    check_loops(".4.r.A", "111111");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(new_instructions_have_their_true_size),
        cmocka_unit_test(an_index_is_a_vector_only_in_a_gather),
        cmocka_unit_test(random_bytes_are_covered_exactly),
        cmocka_unit_test(loops_nest_and_reach_to_their_last_jump_back),
        cmocka_unit_test(a_jump_back_from_code_out_of_line_is_no_loop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
