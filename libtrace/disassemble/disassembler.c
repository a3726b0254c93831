#include "libtrace/disassemble/disassembler.h"

#include <capstone/capstone.h>

enum { MNEMONIC_WIDTH = 7, AARCH64_SIZE = 4 };

struct disassembler {
    enum architecture architecture;
    csh handle;
    cs_insn *instruction;
};

struct disassembler *disassembler_create(enum architecture architecture, bool intel_syntax) {
    bool is_x86 = architecture == ARCH_X86_64;
    csh handle;
    if (architecture == ARCH_OTHER ||
        cs_open(is_x86 ? CS_ARCH_X86 : CS_ARCH_ARM64, is_x86 ? CS_MODE_64 : CS_MODE_LITTLE_ENDIAN,
                &handle) != CS_ERR_OK)
        return NULL;
    if (is_x86)
        cs_option(handle, CS_OPT_SYNTAX, intel_syntax ? CS_OPT_SYNTAX_INTEL : CS_OPT_SYNTAX_ATT);
    struct disassembler *disassembler = NEW(struct disassembler);
    *disassembler = (struct disassembler){architecture, handle, allocated(cs_malloc(handle))};
    return disassembler;
}

void disassembler_destroy(struct disassembler *disassembler) {
    if (!disassembler)
        return;
    cs_free(disassembler->instruction, 1);
    cs_close(&disassembler->handle);
    free(disassembler);
}

// The size that capstone makes of the instruction, or 0.
static size_t ask_capstone(struct disassembler *disassembler, struct cursor code,
                           uint64_t address) {
    cs_insn *instruction = disassembler->instruction;
    return cs_disasm_iter(disassembler->handle, &code.at, &code.left, &address, instruction)
               ? instruction->size
               : 0;
}

// `call *disp32(%rip)` and `jmp *disp32(%rip)`, after any prefix.
static uint64_t slot_of(struct cursor code, size_t size, uint64_t address) {
    enum { FORM_SIZE = 6 };
    if (size < FORM_SIZE)
        return 0;
    cursor_take(&code, size - FORM_SIZE);
    uint16_t opcode = cursor_u16(&code);
    return opcode == 0x15ff || opcode == 0x25ff
               ? address + size + (uint64_t)(int32_t)cursor_u32(&code)
               : 0;
}

// Whether the operand is the address itself, as in "0x1150" and "w0, #3, #0x1150".
static bool ends_with_address(const char *operands, uint64_t address) {
    const char *last = strrchr(operands, ' ');
    last = last ? last + 1 : operands;
    char *end;
    return strtoull(last + (*last == '#'), &end, 0) == address && end != last && !*end;
}

// Only a gather or a scatter has a vector for an index. Capstone 4 shows one, of the same number,
// wherever the second operand is a register from 16 up.
static void add_x86_operands(struct buffer *text, const cs_insn *instruction) {
    static const char *const names[] = {"rax", "rcx", "rdx", "rbx", "riz", "rbp", "rsi", "rdi",
                                        "r8",  "r9",  "r10", "r11", "r12", "r13", "r14", "r15"};
    const char *operands = instruction->op_str, *memory = strpbrk(operands, "([");
    const char *vector = memory ? strstr(memory, "mm") : NULL;
    if (!vector || vector > memory + strcspn(memory, ")]") ||
        strstr(instruction->mnemonic, "gather") || strstr(instruction->mnemonic, "scatter")) {
        buffer_add_text(text, operands);
        return;
    }
    char *rest;
    const char *name = names[strtoul(vector + 2, &rest, 10) % LENGTH(names)];
    buffer_format(text, "%.*s%s%s", (int)(vector - 1 - operands), operands, name, rest);
}

static void add_bytes(struct buffer *text, const uint8_t *bytes, size_t size) {
    buffer_format(text, "%-*s", MNEMONIC_WIDTH, ".byte");
    for (size_t i = 0; i < size; i++)
        buffer_format(text, "%s0x%02x", i ? ", " : " ", bytes[i]);
}

// The size comes from the encoding's own structure, which holds for instructions of any age.
// Capstone's text is used only if it agrees: it takes some of those it lacks for shorter ones.
struct decoded disassembler_decode(struct disassembler *disassembler, struct cursor code,
                                   uint64_t address, struct buffer *text) {
    bool is_x86 = disassembler->architecture == ARCH_X86_64;
    struct instruction shape;
    bool has_shape =
        is_x86 ? instruction_decode_x86_64(code, &shape) : instruction_decode_aarch64(code, &shape);
    size_t size = ask_capstone(disassembler, code, address);
    if (!has_shape)
        shape = (struct instruction){.size = size ? size : is_x86 ? 1 : AARCH64_SIZE};
    struct decoded decoded = {.size = shape.size < code.left ? shape.size : code.left,
                              .flow = shape.flow,
                              .is_known = size == shape.size,
                              .target = address + (uint64_t)shape.distance};
    if (!decoded.is_known) {
        add_bytes(text, code.at, decoded.size);
        return decoded;
    }
    const cs_insn *instruction = disassembler->instruction;
    buffer_format(text, *instruction->op_str ? "%-*s " : "%*s",
                  *instruction->op_str ? MNEMONIC_WIDTH : 0, instruction->mnemonic);
    if (is_x86)
        add_x86_operands(text, instruction);
    else
        buffer_add_text(text, instruction->op_str);
    bool transfers =
        shape.flow != FLOW_NEXT && shape.flow != FLOW_RETURN && shape.flow != FLOW_TRAP;
    decoded.has_target = transfers && ends_with_address(instruction->op_str, decoded.target);
    if (is_x86 && transfers && !decoded.has_target)
        decoded.slot = slot_of(code, size, address);
    return decoded;
}
