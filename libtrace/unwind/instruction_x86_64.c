#include "libtrace/unwind/instruction.h"

enum {
    RAX = 0,
    RDX = 1,
    RCX = 2,
    RSI = 4,
    RDI = 5,
    RBP = 6,
    RSP = 7,
    NO_BASE = 0xff,
    LONGEST_INSTRUCTION = 15
};
enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };
enum opcode_map { MAP_PLAIN, MAP_0F, MAP_0F38, MAP_0F3A };

// What follows each opcode, sixteen to a row:
//   . nothing     b, w, e, q  1, 2, 3 or 8 bytes    z 2 or 4 bytes    v 2, 4 or 8 bytes
//   m a ModRM     B, Z  a ModRM, then b or z        t a ModRM, then b or z if it says `test`
//   p the byte is a prefix                          x it is no opcode
// clang-format off
static const char plain_operands[] =
    "mmmmbzxxmmmmbzxx" "mmmmbzxxmmmmbzxx" "mmmmbzpxmmmmbzpx" "mmmmbzpxmmmmbzpx"
    "xxxxxxxxxxxxxxxx" "................" "xxxmppppzZbB...." "bbbbbbbbbbbbbbbb"
    "BZxBmmmmmmmmmmmm" "..........x....." "qqqq....bz......" "bbbbbbbbvvvvvvvv"
    "BBw.xxBZe.w..bx." "mmmmxxx.mmmmmmmm" "bbbbbbbbzzxb...." "p.pp..tt......mm";
static const char escaped_operands[] =
    "mmmmx.....x.xm.B" "mmmmmmmmmmmmmmmm" "mmmmxxxxmmmmmmmm" "......x.xxxxxxxx"
    "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "BBBBmmm.mmmmmmmm"
    "zzzzzzzzzzzzzzzz" "mmmmmmmmmmmmmmmm" "...mBmxx...mBmmm" "mmmmmmmmmmBmmmmm"
    "mmBmBBBm........" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm";

// The register that a plain opcode overwrites: r and m for ModRM's two fields, o for the opcode's
// low bits, a for rax, and capitals where it is a byte.
static const char plain_writes[] =
    "MmRraa..MmRraa.." "MmRraa..MmRraa.." "MmRraa..MmRraa.." "MmRraa.........."
    "................" "................" "...r.....r.r...." "................"
    "Mm.m..MmMmRr.r.." ".oooooooa......." "aa..........aa.." "OOOOOOOOoooooooo"
    "Mm....Mm........" "MmMm............" "................" "......Mm......Mm";
static const char escaped_writes[] =
    "................" "................" "............rr.." "................"
    "rrrrrrrrrrrrrrrr" "r..............." "................" "..............m."
    "................" "MMMMMMMMMMMMMMMM" "....mm.....mmm.r" "Mm.m..rrr.mmrrrr"
    "Mm...r..oooooooo" ".......r........" "................" "................";
// clang-format on

struct encoding {
    enum opcode_map map;
    uint8_t opcode, rex;
    bool is_short;    // 16-bit operands
    bool repeats;     // the prefix F3
    unsigned third;   // VEX's extra register
    bool is_vector;   // VEX or EVEX
    bool is_register; // `rm` is a register, not memory
    unsigned reg, rm; // ModRM's fields, as the processor numbers registers
    unsigned base;    // of a memory operand that is one register and a displacement, by DWARF
    int32_t displacement, immediate;
};

static unsigned dwarf_number(unsigned number) {
    static const uint8_t first_eight[] = {0, 2, 1, 3, RSP, RBP, 4, 5};
    return number < 8 ? first_eight[number] : number;
}

static unsigned extended(unsigned field, const struct encoding *encoding, unsigned rex_bit) {
    return (field & 7) | (encoding->rex & rex_bit ? 8 : 0);
}

static int32_t read_signed(struct cursor *code, size_t size) {
    uint64_t value = cursor_number(code, size);
    return size == 1 ? (int8_t)value : (int32_t)value;
}

static void read_opcode(struct cursor *code, struct encoding *encoding) {
    uint8_t byte = cursor_u8(code);
    for (; plain_operands[byte] == 'p' || byte >> 4 == 4; byte = cursor_u8(code)) {
        encoding->is_short |= byte == 0x66;
        encoding->repeats |= byte == 0xf3;
        encoding->rex = byte >> 4 == 4 ? byte : 0;
    }
    encoding->is_short &= !(encoding->rex & REX_W);
    encoding->is_vector = byte == 0xc5 || byte == 0xc4 || byte == 0x62;
    if (encoding->is_vector) {
        uint8_t first = cursor_u8(code);
        encoding->map = byte == 0xc5 || !(first & 7) ? MAP_0F : first & 7;
        uint8_t last = byte == 0xc5 ? first : cursor_u8(code);
        encoding->rex = (uint8_t)~first >> 5 & (byte == 0xc5 ? REX_R : REX_R | REX_X | REX_B);
        encoding->third = (uint8_t)~last >> 3 & 15;
        encoding->repeats = (last & 3) == 2;
        cursor_take(code, byte == 0x62);
        byte = cursor_u8(code);
    } else if (byte == 0x0f) {
        byte = cursor_u8(code);
        encoding->map = byte == 0x38 ? MAP_0F38 : byte == 0x3a ? MAP_0F3A : MAP_0F;
        if (encoding->map != MAP_0F)
            byte = cursor_u8(code);
    }
    encoding->opcode = byte;
}

static void read_modrm(struct cursor *code, struct encoding *encoding) {
    unsigned modrm = cursor_u8(code), mode = modrm >> 6, base = modrm & 7;
    encoding->reg = extended(modrm >> 3, encoding, REX_R);
    encoding->rm = extended(modrm, encoding, REX_B);
    encoding->is_register = mode == 3;
    if (encoding->is_register)
        return;
    bool has_index = false;
    if (base == 4) {
        unsigned sib = cursor_u8(code);
        has_index = extended(sib >> 3, encoding, REX_X) != 4;
        base = sib & 7;
    }
    bool has_base = mode != 0 || base != 5;
    encoding->displacement = read_signed(code, mode == 1 ? 1 : mode == 2 || !has_base ? 4 : 0);
    if (has_base && !has_index)
        encoding->base = dwarf_number(extended(base, encoding, REX_B));
}

static size_t immediate_size(char operands, const struct encoding *encoding) {
    size_t word = encoding->is_short ? 2 : 4;
    switch (operands) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'e':
        return 3;
    case 'q':
        return 8;
    case 'z':
    case 'Z':
        return word;
    case 'v':
        return encoding->rex & REX_W ? 8 : word;
    case 't':
        return (encoding->reg & 7) > 1 ? 0 : encoding->opcode & 1 ? word : 1;
    default:
        return 0;
    }
}

static bool read_encoding(struct cursor *code, struct encoding *encoding) {
    *encoding = (struct encoding){.base = NO_BASE};
    read_opcode(code, encoding);
    char operands = (char)(encoding->map == MAP_PLAIN  ? plain_operands[encoding->opcode]
                           : encoding->map == MAP_0F   ? escaped_operands[encoding->opcode]
                           : encoding->map == MAP_0F3A ? 'B'
                                                       : 'm');
    if (strchr("mBZt", operands))
        read_modrm(code, encoding);
    encoding->immediate = read_signed(code, immediate_size(operands, encoding));
    // With any other extension this opcode starts one of AMD's XOP instructions.
    bool is_xop = encoding->map == MAP_PLAIN && encoding->opcode == 0x8f && encoding->reg & 7;
    return operands != 'x' && !is_xop && !code->overrun;
}

static enum flow flow_of(const struct encoding *encoding) {
    if (encoding->map == MAP_0F && !encoding->is_vector)
        return encoding->opcode >> 4 == 8 ? FLOW_BRANCH
               : encoding->opcode == 0x0b ? FLOW_TRAP
                                          : FLOW_NEXT;
    if (encoding->map != MAP_PLAIN)
        return FLOW_NEXT;
    switch (encoding->opcode) {
    case 0x70 ... 0x7f:
    case 0xe0 ... 0xe3:
        return FLOW_BRANCH;
    case 0xe8:
        return FLOW_CALL;
    case 0xe9:
    case 0xeb:
        return FLOW_JUMP;
    case 0xc2:
    case 0xc3:
        return FLOW_RETURN;
    case 0xcc:
    case 0xf4:
        return FLOW_TRAP;
    case 0xff:
        return (encoding->reg & 7) == 2   ? FLOW_CALL
               : (encoding->reg & 7) == 4 ? FLOW_INDIRECT_JUMP
                                          : FLOW_NEXT;
    default:
        return FLOW_NEXT;
    }
}

static void add_pop(struct instruction *instruction, unsigned number) {
    instruction_add(instruction, EFFECT_SET, RSP, RSP, 8);
    instruction_add(instruction, EFFECT_LOAD, number, RSP, -8);
}

static bool describe_push_or_pop(const struct encoding *encoding, struct instruction *instruction) {
    uint8_t opcode = encoding->opcode;
    unsigned number = dwarf_number(extended(opcode, encoding, REX_B));
    if (opcode >= 0x50 && opcode <= 0x57) {
        instruction_add(instruction, EFFECT_SET, RSP, RSP, -8);
        instruction_add(instruction, EFFECT_STORE, number, RSP, 0);
    } else if (opcode >= 0x58 && opcode <= 0x5f) {
        add_pop(instruction, number);
    } else if (opcode == 0x68 || opcode == 0x6a || opcode == 0x9c ||
               (opcode == 0xff && (encoding->reg & 7) == 6)) {
        instruction_add(instruction, EFFECT_SET, RSP, RSP, -8);
    } else if (opcode == 0x8f || opcode == 0x9d) {
        instruction_add(instruction, EFFECT_SET, RSP, RSP, 8);
    } else if (opcode == 0xc8) { // enter
        instruction_add(instruction, EFFECT_STORE, RBP, RSP, -8);
        instruction_add(instruction, EFFECT_SET, RBP, RSP, -8);
        instruction_add(instruction, EFFECT_CLOBBER, RSP, 0, 0);
    } else if (opcode == 0xc9) { // leave
        instruction_add(instruction, EFFECT_SET, RSP, RBP, 0);
        add_pop(instruction, RBP);
    }
    return instruction->effect_count;
}

// The 64-bit mov, lea, add and sub that frames are made with.
static bool describe_move(const struct encoding *encoding, struct instruction *instruction) {
    unsigned reg = dwarf_number(encoding->reg), rm = dwarf_number(encoding->rm);
    unsigned extension = encoding->reg & 7;
    uint8_t opcode = encoding->opcode;
    bool is_arithmetic = (opcode == 0x81 || opcode == 0x83) && encoding->immediate != INT32_MIN;
    if (!(encoding->rex & REX_W))
        return false;
    if (encoding->is_register) {
        if (opcode == 0x89)
            instruction_add(instruction, EFFECT_SET, rm, reg, 0);
        else if (opcode == 0x8b)
            instruction_add(instruction, EFFECT_SET, reg, rm, 0);
        else if (is_arithmetic && (extension == 0 || extension == 5))
            instruction_add(instruction, EFFECT_SET, rm, rm,
                            extension ? -encoding->immediate : encoding->immediate);
    } else if (encoding->base != NO_BASE && (opcode == 0x89 || opcode == 0x8b || opcode == 0x8d)) {
        enum effect_kind kind = opcode == 0x89   ? EFFECT_STORE
                                : opcode == 0x8b ? EFFECT_LOAD
                                                 : EFFECT_SET;
        instruction_add(instruction, kind, reg, encoding->base, encoding->displacement);
    }
    return instruction->effect_count;
}

// As in plain_writes, with v for VEX's extra register.
static int written_operand(const struct encoding *encoding) {
    uint8_t opcode = encoding->opcode;
    unsigned extension = encoding->reg & 7;
    if (encoding->map == MAP_PLAIN) {
        bool only_reads = (opcode >= 0x80 && opcode <= 0x83 && extension == 7) ||
                          ((opcode | 1) == 0xf7 && (extension | 1) != 3) ||
                          (opcode == 0xff && extension > 1);
        return only_reads ? '.' : plain_writes[opcode];
    }
    if (encoding->map == MAP_0F38) // movbe, crc32 and BMI
        return opcode == 0xf3                                       ? 'v'
               : opcode >= 0xf0 && opcode <= 0xf7 && opcode != 0xf1 ? 'r'
                                                                    : '.';
    if (encoding->map == MAP_0F3A) // pextr and rorx
        return opcode >= 0x14 && opcode <= 0x17 ? 'm' : opcode == 0xf0 ? 'r' : '.';
    if (encoding->map != MAP_0F || (opcode == 0x7e && encoding->repeats) ||
        (opcode == 0xba && extension == 4))
        return '.';
    if (encoding->is_vector && (opcode >> 4 == 4 || opcode >> 4 == 9)) // on mask registers
        return opcode == 0x93 ? 'r' : '.';
    return escaped_writes[opcode];
}

static void clobber(struct instruction *instruction, unsigned number) {
    instruction_add(instruction, EFFECT_CLOBBER, number, 0, 0);
}

static void describe_second_write(const struct encoding *encoding,
                                  struct instruction *instruction) {
    unsigned opcode = encoding->opcode | (unsigned)encoding->map << 8;
    bool multiplies = (opcode | 1) == 0xf7 && (encoding->reg & 7) >= 4;           // or divides
    if (multiplies || (opcode > 0x90 && opcode <= 0x97) || (opcode | 1) == 0x1b1) // xchg, cmpxchg
        clobber(instruction, RAX);
    if ((multiplies && opcode & 1) || opcode == 0x99) // cqo
        clobber(instruction, RDX);
    if (opcode == 0x87 || opcode == 0x1c1) // xchg, xadd
        clobber(instruction, dwarf_number(encoding->reg));
    if ((opcode | 1) == 0xa5) // movs
        clobber(instruction, RSI);
    if ((opcode | 1) == 0xa5 || (opcode | 1) == 0xab) { // stos
        clobber(instruction, RDI);
        clobber(instruction, RCX);
    }
}

static void describe_write(const struct encoding *encoding, struct instruction *instruction) {
    int operand = written_operand(encoding), field = operand | 0x20;
    if (operand == '.' || (field == 'm' && !encoding->is_register))
        return;
    unsigned number = field == 'r'   ? encoding->reg
                      : field == 'm' ? encoding->rm
                      : field == 'a' ? 0
                      : field == 'v' ? encoding->third
                                     : extended(encoding->opcode, encoding, REX_B);
    // Without REX, byte registers 4 to 7 are ah, ch, dh and bh.
    if (operand != field && !encoding->rex)
        number &= 3;
    clobber(instruction, dwarf_number(number));
}

static struct memory_use memory_use_of(const struct encoding *encoding) {
    static const uint8_t vector_stores[] = {0x11, 0x29, 0x7f};
    struct memory_use use = {MEMORY_UNUSED, encoding->base, encoding->displacement, 0};
    unsigned opcode = encoding->opcode, extension = encoding->reg & 7;
    if (encoding->base == NO_BASE)
        return use;
    if (encoding->map == MAP_0F && !encoding->is_vector && (opcode | 1) == 0xb7) { // movzx
        use.kind = MEMORY_NARROW_READ;
    } else if (encoding->map == MAP_PLAIN && encoding->rex & REX_W && opcode == 0x83 &&
               (extension == 0 || extension == 5)) {
        use.kind = MEMORY_ADD;
        use.amount = extension ? -encoding->immediate : encoding->immediate;
    } else if (encoding->map == MAP_0F &&
               memchr(vector_stores, (int)opcode, sizeof vector_stores)) {
        use.kind = MEMORY_OVERWRITE;
        use.amount = 16;
    } else if ((written_operand(encoding) | 0x20) == 'm' ||
               (encoding->map == MAP_0F && opcode == 0xd6)) {
        use.kind = MEMORY_OVERWRITE;
        use.amount = 1;
    }
    return use;
}

bool instruction_decode_x86_64(struct cursor code, struct instruction *instruction) {
    const uint8_t *start = code.at;
    if (code.left > LONGEST_INSTRUCTION)
        code.left = LONGEST_INSTRUCTION;
    struct encoding encoding;
    if (!read_encoding(&code, &encoding))
        return false;
    *instruction = (struct instruction){.size = (size_t)(code.at - start),
                                        .flow = flow_of(&encoding),
                                        .distance = code.at - start + encoding.immediate,
                                        .memory = memory_use_of(&encoding)};
    if (encoding.map != MAP_PLAIN ||
        !(describe_push_or_pop(&encoding, instruction) || describe_move(&encoding, instruction)))
        describe_write(&encoding, instruction);
    describe_second_write(&encoding, instruction);
    return true;
}
