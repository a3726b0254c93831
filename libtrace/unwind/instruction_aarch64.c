#include "libtrace/unwind/instruction.h"

// Register 31 is the stack pointer in some fields, and the zero register in the others.
enum { SP_OR_ZERO = 31 };

// What an access does with its offset, numbered as single loads and stores have it.
enum indexing { INDEX_AFTER = 1, INDEX_BEFORE = 3 };

static unsigned field(uint32_t word, unsigned lowest, unsigned width) {
    return word >> lowest & ((1U << width) - 1);
}

static int32_t signed_field(uint32_t word, unsigned lowest, unsigned width) {
    int32_t sign = 1 << (width - 1);
    return ((int32_t)field(word, lowest, width) ^ sign) - sign;
}

static void describe_branch(uint32_t word, struct instruction *instruction) {
    if ((word & 0x7c000000) == 0x14000000) { // b, bl
        instruction->flow = word >> 31 ? FLOW_CALL : FLOW_JUMP;
        instruction->distance = 4 * signed_field(word, 0, 26);
    } else if (word >> 24 == 0x54 || (word & 0x7e000000) == 0x34000000) { // b.cond, cbz
        instruction->flow = FLOW_BRANCH;
        instruction->distance = 4 * signed_field(word, 5, 19);
    } else if ((word & 0x7e000000) == 0x36000000) { // tbz
        instruction->flow = FLOW_BRANCH;
        instruction->distance = 4 * signed_field(word, 5, 14);
    } else if ((word & 0xfe000000) == 0xd6000000) { // br, blr, ret, with or without authentication
        unsigned kind = field(word, 21, 3);
        instruction->flow = kind == 0 ? FLOW_INDIRECT_JUMP : kind == 1 ? FLOW_CALL : FLOW_RETURN;
    } else if ((word & 0xffe0001f) == 0xd4200000 || word >> 16 == 0) { // brk, udf
        instruction->flow = FLOW_TRAP;
    }
}

struct access {
    unsigned count; // of general registers
    bool is_load, is_whole;
    int32_t size; // in bytes; 0 if the address is not the base and `offset`
    unsigned indexing;
    int32_t offset;
};

static void describe_access(uint32_t word, struct access access, struct instruction *instruction) {
    unsigned base = field(word, 5, 5), numbers[] = {field(word, 0, 5), field(word, 10, 5)};
    int32_t offset = access.indexing == INDEX_AFTER ? 0 : access.offset;
    if (access.size && !access.is_load)
        instruction->memory = (struct memory_use){MEMORY_OVERWRITE, base, offset, access.size};
    else if (access.size && access.size <= 2)
        instruction->memory = (struct memory_use){MEMORY_NARROW_READ, base, offset, 0};
    for (unsigned i = 0; i < access.count; i++, offset += 8) {
        if (numbers[i] == SP_OR_ZERO)
            continue;
        if (access.is_whole)
            instruction_add(instruction, access.is_load ? EFFECT_LOAD : EFFECT_STORE, numbers[i],
                            base, offset);
        else if (access.is_load)
            instruction_add(instruction, EFFECT_CLOBBER, numbers[i], 0, 0);
    }
    if (access.indexing == INDEX_AFTER || access.indexing == INDEX_BEFORE)
        instruction_add(instruction, EFFECT_SET, base, base, access.offset);
}

static void describe_pair(uint32_t word, struct instruction *instruction) {
    bool is_vector = field(word, 26, 1);
    unsigned size = field(word, 30, 2);
    int32_t scale = is_vector ? 4 << size : size == 2 ? 8 : 4;
    struct access access = {.count = is_vector ? 0 : 2,
                            .is_load = field(word, 22, 1),
                            .is_whole = size == 2,
                            .size = 2 * scale,
                            .indexing = field(word, 23, 2),
                            .offset = scale * signed_field(word, 15, 7)};
    describe_access(word, access, instruction);
}

static void describe_single(uint32_t word, struct instruction *instruction) {
    unsigned size = field(word, 30, 2), operation = field(word, 22, 2);
    bool is_vector = field(word, 26, 1), is_prefetch = size == 3 && operation == 2;
    struct access access = {.count = is_vector || is_prefetch ? 0 : 1,
                            .is_load = is_vector ? operation & 1 : operation != 0,
                            .is_whole = size == 3,
                            .size = is_vector && operation > 1 ? 16 : 1 << size};
    if (field(word, 24, 1)) {
        access.offset = access.size * (int32_t)field(word, 10, 12);
    } else if (field(word, 21, 1)) { // the offset is in a register, or the access is atomic
        access.is_whole = false;
        access.size = 0;
    } else {
        access.indexing = field(word, 10, 2);
        access.offset = signed_field(word, 12, 9);
    }
    describe_access(word, access, instruction);
}

static void describe_arithmetic(uint32_t word, struct instruction *instruction) {
    unsigned result = field(word, 0, 5);
    if ((word & 0xbf800000) == 0x91000000) { // add and sub of a constant
        int32_t constant = (int32_t)field(word, 10, 12) << (field(word, 22, 1) ? 12 : 0);
        instruction_add(instruction, EFFECT_SET, result, field(word, 5, 5),
                        field(word, 30, 1) ? -constant : constant);
        return;
    }
    bool can_write_sp = (word & 0x3f200000) == 0x0b200000 || // add and sub of a register
                        ((word & 0x1f800000) == 0x12000000 && field(word, 29, 2) != 3); // and
    if (result == SP_OR_ZERO && !can_write_sp)
        return;
    if ((word & 0xffe0ffe0) == 0xaa0003e0 && field(word, 16, 5) != SP_OR_ZERO) // mov
        instruction_add(instruction, EFFECT_SET, result, field(word, 16, 5), 0);
    else
        instruction_add(instruction, EFFECT_CLOBBER, result, 0, 0);
}

// fmov and conversions to an integer, smov and umov, mrs, and exclusive, ordered and literal loads.
static bool has_other_result(uint32_t word) {
    bool is_conversion =
        (word & 0x5f20fc00) == 0x1e200000 && field(word, 17, 2) != 1 && field(word, 16, 3) != 7;
    return field(word, 0, 5) != SP_OR_ZERO &&
           (is_conversion || (word & 0xbfe0ec00) == 0x0e002c00 ||
            (word & 0xfff00000) == 0xd5300000 || (word & 0x3f400000) == 0x08400000 ||
            ((word & 0x3f000000) == 0x18000000 && word >> 30 != 3));
}

bool instruction_decode_aarch64(struct cursor code, struct instruction *instruction) {
    uint32_t word = cursor_u32(&code);
    *instruction = (struct instruction){.size = sizeof word};
    if ((word & 0x3a000000) == 0x28000000)
        describe_pair(word, instruction);
    else if ((word & 0x3a000000) == 0x38000000)
        describe_single(word, instruction);
    else if ((word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000)
        describe_arithmetic(word, instruction);
    else if ((word & 0xffa0f800) == 0x04205000 || has_other_result(word)) // addvl, addpl
        instruction_add(instruction, EFFECT_CLOBBER, field(word, 0, 5), 0, 0);
    else
        describe_branch(word, instruction);
    return !code.overrun;
}
