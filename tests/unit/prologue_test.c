// The rules that are read from code, against the CFI that the compiler wrote for the same code.
#include "libtrace/unwind/prologue.h"

#include "libtrace/unwind/cfi.h"
#include "tests/lib/unit.h"

struct tally {
    size_t places, agreed, differed;
};

static bool slots_agree(const struct rule *read, const struct rule *cfi) {
    for (size_t i = 0; i < read->saved_count; i++)
        for (size_t j = 0; j < cfi->saved_count; j++)
            if (read->saved[i].number == cfi->saved[j].number &&
                read->saved[i].offset != cfi->saved[j].offset)
                return false;
    return true;
}

// Compilers may describe a save some instructions late, but never after a call.
static bool rules_agree(const struct rule *read, const struct rule *cfi, bool at_call) {
    if (read->cfa_register == cfi->cfa_register && read->cfa_offset != cfi->cfa_offset)
        return false;
    return slots_agree(read, cfi) && (!at_call || (read->return_register == cfi->return_register &&
                                                   read->return_offset == cfi->return_offset &&
                                                   read->saved_count >= cfi->saved_count));
}

static void compare_function(const struct abi *abi, const struct binary *binary,
                             struct cfi_tables *tables, const Elf64_Sym *symbol,
                             struct tally *tally) {
    struct prologues prologues = {0};
    struct cursor code = elf_file_bytes_at(binary->code, symbol->st_value);
    code = cursor_range(code, 0, symbol->st_size);
    struct instruction instruction;
    bool is_padding = false;
    for (size_t at = 0; at < code.left; at += instruction.size) {
        assert_true(abi->decode(cursor_range(code, at, code.left - at), &instruction));
        is_padding &= !instruction.effect_count && instruction.flow == FLOW_NEXT;
        struct rule read, cfi;
        if (!is_padding && cfi_find_rule(tables, abi, binary, symbol->st_value + at, &cfi) &&
            cfi.kind == RULE_OFFSETS) {
            tally->places++;
            if (prologue_find_rule(&prologues, abi, code, at, &read))
                ++*(rules_agree(&read, &cfi, instruction.flow == FLOW_CALL) ? &tally->agreed
                                                                            : &tally->differed);
        }
        is_padding |= instruction.flow >= FLOW_JUMP;
    }
    prologues_deinit(&prologues);
}

static void compare_library(enum architecture architecture, const char *path) {
    enum reason outcome;
    struct error error;
    struct elf_file *file = elf_file_open(path, &outcome, &error);
    if (!file)
        skip();
    struct binary binary = {.code = file};
    struct cfi_tables tables = {0};
    struct tally tally = {0};
    struct cursor symbols = elf_file_section_bytes(file, elf_file_section(file, ".dynsym"));
    for (const Elf64_Sym *symbol; (symbol = (const void *)cursor_take(&symbols, sizeof *symbol));)
        if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF)
            compare_function(abi_of(architecture), &binary, &tables, symbol, &tally);
    cfi_tables_deinit(&tables);
    elf_file_close(file);
    print_message("# %s: %zu instructions, %zu agree, %zu differ\n", path, tally.places,
                  tally.agreed, tally.differed);
    assert_true(tally.places > 10000);
    assert_true(tally.agreed > tally.places * 98 / 100);
    assert_true(tally.differed < tally.places / 1000);
}

TEST(rules_read_from_x86_64_libc_agree_with_its_cfi) {
    compare_library(ARCH_X86_64, "/usr/lib/x86_64-linux-gnu/libc.so.6");
}

TEST(rules_read_from_aarch64_libc_agree_with_its_cfi) {
    compare_library(ARCH_AARCH64, "/usr/aarch64-linux-gnu/lib/libc.so.6");
}

TEST(vector_instructions_have_the_size_that_the_assembler_gave_them) {
    static const struct code_pattern instructions[] = {
        {"\xc5\xf8\x77", 3},                                  // vzeroupper
        {"\xc4\xe2\xf5\xb8\x44\x24\x20", 7},                  // vfmadd231pd 32(%rsp),%ymm1,%ymm0
        {"\xc4\xe3\xfd\x01\xc0\x1b", 6},                      // vpermpd $27,%ymm0,%ymm0
        {"\xc5\xf9\x70\xe4\x4e", 5},                          // vpshufd $78,%xmm4,%xmm4
        {"\x62\xf2\xf5\x48\xb8\x44\x24\x01", 8},              // vfmadd231pd 64(%rsp),%zmm1,%zmm0
        {"\x62\xf3\xfd\x48\x23\x80\x01\x00\x00\x00\x44", 11}, // vshuff64x2 $68,1(%rax),%zmm0,%zmm0
    };
    for (size_t i = 0; i < LENGTH(instructions); i++) {
        struct instruction decoded;
        struct cursor code = cursor_over(instructions[i].bytes, instructions[i].size);
        assert_true(instruction_decode_x86_64(code, &decoded));
        assert_int_equal(decoded.size, code.left);
        assert_int_equal(decoded.effect_count, 0);
        code.left--;
        assert_false(instruction_decode_x86_64(code, &decoded));
    }
}

TEST(an_aligned_frame_is_found_through_the_copy_of_the_stack_pointer) {
    enum { RBX = 3, RSP = 7 };
    static const char code[] = "\x48\x83\xec\x60"             //  0 sub $96,%rsp
                               "\x48\x89\x1c\x24"             //  4 mov %rbx,(%rsp)
                               "\x48\x89\xe3"                 //  8 mov %rsp,%rbx
                               "\x48\x81\xe4\x00\xf0\xff\xff" // 11 and $-4096,%rsp
                               "\x48\x89\xdc"                 // 18 mov %rbx,%rsp
                               "\x48\x8b\x1c\x24"             // 21 mov (%rsp),%rbx
                               "\x48\x83\xc4\x60"             // 25 add $96,%rsp
                               "\xc3";                        // 29 ret
    static const unsigned expected[][4] = {{0, RSP, 8, 0},    {4, RSP, 104, 0},  {11, RSP, 104, 1},
                                           {18, RBX, 104, 1}, {21, RSP, 104, 1}, {25, RSP, 104, 0},
                                           {29, RSP, 8, 0}};
    struct prologues prologues = {0};
    for (size_t i = 0; i < LENGTH(expected); i++) {
        struct rule rule;
        assert_true(prologue_find_rule(&prologues, abi_of(ARCH_X86_64),
                                       cursor_over(code, sizeof code - 1), expected[i][0], &rule));
        assert_int_equal(rule.cfa_register, expected[i][1]);
        assert_int_equal(rule.cfa_offset, expected[i][2]);
        assert_int_equal(rule.saved_count, expected[i][3]);
    }
    prologues_deinit(&prologues);
}

TEST(any_bytes_are_read_to_an_end_and_start_with_the_entry_rule) {
    uint64_t seed = 1;
    size_t read = 0;
    for (int round = 0; round < 4000; round++) {
        const struct abi *abi = abi_of(round % 2 ? ARCH_X86_64 : ARCH_AARCH64);
        uint8_t code[256];
        for (size_t i = 0; i < sizeof code; i++)
            code[i] = (uint8_t)random_below(&seed, 256);
        struct prologues prologues = {0};
        struct rule rule;
        if (prologue_find_rule(&prologues, abi, cursor_over(code, sizeof code), 0, &rule)) {
            assert_int_equal(rule.cfa_offset, prologue_entry_rule(abi).cfa_offset);
            read++;
        }
        prologues_deinit(&prologues);
    }
    assert_true(read > 3000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rules_read_from_x86_64_libc_agree_with_its_cfi),
        cmocka_unit_test(rules_read_from_aarch64_libc_agree_with_its_cfi),
        cmocka_unit_test(vector_instructions_have_the_size_that_the_assembler_gave_them),
        cmocka_unit_test(an_aligned_frame_is_found_through_the_copy_of_the_stack_pointer),
        cmocka_unit_test(any_bytes_are_read_to_an_end_and_start_with_the_entry_rule),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
