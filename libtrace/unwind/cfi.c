#include "libtrace/unwind/cfi.h"

#include <dwarf.h>

#include "libtrace/base/buffer.h"
#include "libtrace/locate/debug_sections.h"
#include "libtrace/unwind/expression.h"

struct cfi_table {
    Dwarf_CFI *eh_frame, *debug_frame;
    struct debug_sections sections;
    struct debug_handle handle; // owns debug_frame
    bool tried_eh_frame, tried_debug_frame;
};

// Where CFI says that a register of the caller is. With no operations it is unchanged or undefined.
struct column {
    Dwarf_Op room[3], *operations;
    size_t count;
};

void cfi_tables_deinit(struct cfi_tables *tables) {
    ARRAY_EACH(frame, &tables->frames)
        free(*frame);
    ARRAY_EACH(table, &tables->tables) {
        dwarf_cfi_end(table->eh_frame);
        debug_handle_close(&table->handle);
        debug_sections_deinit(&table->sections);
    }
    array_deinit(&tables->frames);
    array_deinit(&tables->tables);
    map_deinit(&tables->table_by_file);
}

static struct cfi_table *table_of(struct cfi_tables *tables, const struct elf_file *file) {
    uint64_t *number = map_at(&tables->table_by_file, (uintptr_t)file);
    if (!*number)
        *number = tables->tables.count + 1;
    return array_at(&tables->tables, *number - 1);
}

static Dwarf_CFI *eh_frame_of(struct cfi_tables *tables, const struct elf_file *file) {
    if (!file)
        return NULL;
    struct cfi_table *table = table_of(tables, file);
    if (!table->tried_eh_frame)
        table->eh_frame = dwarf_getcfi_elf(file->elf);
    table->tried_eh_frame = true;
    return table->eh_frame;
}

static Dwarf_CFI *debug_frame_of(struct cfi_tables *tables, const struct elf_file *file) {
    if (!file)
        return NULL;
    struct cfi_table *table = table_of(tables, file);
    if (!table->tried_debug_frame) {
        debug_sections_init(&table->sections, file, DEBUG_FOR_UNWINDING, NULL);
        table->handle = debug_handle_open(&table->sections);
        table->debug_frame = dwarf_getcfi(table->handle.dwarf);
    }
    table->tried_debug_frame = true;
    return table->debug_frame;
}

static Dwarf_Frame *frame_at(Dwarf_CFI *cfi, uint64_t address) {
    Dwarf_Frame *frame;
    return cfi && dwarf_cfi_addrframe(cfi, address, &frame) == 0 ? frame : NULL;
}

static bool read_column(Dwarf_Frame *frame, int number, struct column *column) {
    return dwarf_frame_register(frame, number, column->room, &column->operations, &column->count) ==
           0;
}

static bool fits_offset(uint64_t number, int32_t *offset) {
    return !__builtin_add_overflow((int64_t)number, 0, offset);
}

static bool is_at_offset(const struct column *column, int32_t *offset) {
    const Dwarf_Op *operations = column->operations;
    if (!column->count || column->count > 2 || operations[0].atom != DW_OP_call_frame_cfa)
        return false;
    *offset = 0;
    return column->count == 1 ||
           (operations[1].atom == DW_OP_plus_uconst && fits_offset(operations[1].number, offset));
}

// Whether the column gives the register's value, rather than the address at which it is saved.
static bool is_value(const struct column *column) {
    uint8_t last = column->operations[column->count - 1].atom;
    return last == DW_OP_stack_value || last == DW_OP_regx ||
           (last >= DW_OP_reg0 && last <= DW_OP_reg31);
}

static bool compact_cfa(Dwarf_Frame *frame, struct rule *rule) {
    Dwarf_Op *cfa;
    size_t count;
    if (dwarf_frame_cfa(frame, &cfa, &count) != 0 || count != 1 || cfa->atom != DW_OP_bregx ||
        cfa->number >= REGISTER_COUNT)
        return false;
    rule->cfa_register = (uint8_t)cfa->number;
    return fits_offset(cfa->number2, &rule->cfa_offset);
}

// A register without a rule keeps its value. libdw calls some of those undefined, rbx among them.
static bool compact_registers(const struct abi *abi, Dwarf_Frame *frame, struct rule *rule) {
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        struct column column;
        int32_t offset;
        if (!read_column(frame, (int)number, &column))
            return false;
        if (!column.count || number == abi->return_column)
            continue;
        if (is_at_offset(&column, &offset))
            rule_save(rule, number, offset);
        else if (number != abi->stack_pointer || column.count != 2 ||
                 column.operations[0].atom != DW_OP_call_frame_cfa || !is_value(&column))
            return false;
    }
    return true;
}

// AArch64's PLT pushes two words, the return address above, before it enters the dynamic loader.
// glibc's CFI there finds that address, but leaves the words out of the frame.
static void include_pushed_return_address(const struct abi *abi, struct rule *rule) {
    const int32_t pushed = 2 * WORD_SIZE;
    if (abi->link_register == NO_REGISTER || rule->return_offset != WORD_SIZE ||
        rule->cfa_register != abi->stack_pointer || rule->flags & RULE_SIGNAL)
        return;
    // These wrap round rather than overflow, whatever the file says.
    rule->cfa_offset = (int32_t)((int64_t)rule->cfa_offset + pushed);
    rule->return_offset -= pushed;
    for (size_t i = 0; i < rule->saved_count; i++)
        rule->saved[i].offset = (int32_t)((int64_t)rule->saved[i].offset - pushed);
}

static enum rule_kind compact(const struct abi *abi, Dwarf_Frame *frame, struct rule *rule) {
    bool is_signal;
    int return_column = dwarf_frame_info(frame, NULL, NULL, &is_signal);
    struct column column;
    if (return_column < 0 || !read_column(frame, return_column, &column))
        return RULE_MISSING;
    rule->flags = is_signal ? RULE_SIGNAL : 0;
    if (return_column != abi->return_column)
        return RULE_EXPRESSIONS;
    if (!column.count && column.operations)
        return RULE_ROOT;
    rule->lost = register_bit(abi->link_register);
    rule->return_register = column.count ? NO_REGISTER : abi->return_column;
    bool plain_return = !column.count || is_at_offset(&column, &rule->return_offset);
    if (!plain_return || !compact_cfa(frame, rule) || !compact_registers(abi, frame, rule))
        return RULE_EXPRESSIONS;
    include_pushed_return_address(abi, rule);
    return RULE_OFFSETS;
}

bool cfi_find_rule(struct cfi_tables *tables, const struct abi *abi, const struct binary *binary,
                   uint64_t address, struct rule *rule) {
    Dwarf_Frame *frame = frame_at(eh_frame_of(tables, binary->code), address);
    if (!frame)
        frame = frame_at(debug_frame_of(tables, binary->code), address);
    if (!frame)
        frame = frame_at(debug_frame_of(tables, binary->debug), address);
    if (!frame)
        return false;
    *rule = (struct rule){0};
    rule->kind = (uint8_t)compact(abi, frame, rule);
    if (rule->kind == RULE_EXPRESSIONS) {
        rule->frame = frame;
        array_push(&tables->frames, frame);
    } else {
        free(frame);
    }
    return rule->kind != RULE_MISSING;
}

// libdw reads CFI only from a file. As in those that perf inject makes, it follows the code,
// aligned to 8.
bool cfi_find_loose_rule(const struct abi *abi, struct cursor eh_frame, uint64_t code_size,
                         uint64_t offset, struct rule *rule) {
    if (!eh_frame.left)
        return false;
    enum { CODE_ADDRESS = 0x1000 };
    struct lone_section_file {
        Elf64_Ehdr header;
        Elf64_Shdr sections[3];
        char names[16];
    } file = {.header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
                                     EV_CURRENT},
                         .e_type = ET_DYN,
                         .e_machine = abi->machine,
                         .e_version = EV_CURRENT,
                         .e_shoff = offsetof(struct lone_section_file, sections),
                         .e_ehsize = sizeof file.header,
                         .e_shentsize = sizeof *file.sections,
                         .e_shnum = LENGTH(file.sections),
                         .e_shstrndx = 1},
              .sections[1] = {.sh_type = SHT_STRTAB,
                              .sh_offset = offsetof(struct lone_section_file, names),
                              .sh_size = sizeof file.names},
              .sections[2] = {.sh_name = 1,
                              .sh_type = SHT_PROGBITS,
                              .sh_addr = CODE_ADDRESS + (code_size + 7) / 8 * 8,
                              .sh_offset = sizeof file,
                              .sh_size = eh_frame.left},
              .names = "\0.eh_frame"};
    AUTO_ARRAY struct buffer bytes = {0};
    buffer_add(&bytes, &file, sizeof file);
    buffer_add(&bytes, eh_frame.at, eh_frame.left);
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory(bytes.items, bytes.count);
    Dwarf_CFI *cfi = elf ? dwarf_getcfi_elf(elf) : NULL;
    Dwarf_Frame *frame = frame_at(cfi, CODE_ADDRESS + offset);
    *rule = (struct rule){0};
    rule->kind = (uint8_t)(frame ? compact(abi, frame, rule) : RULE_MISSING);
    free(frame);
    dwarf_cfi_end(cfi);
    elf_end(elf);
    return rule->kind == RULE_OFFSETS;
}

static enum step find_return_address(Dwarf_Frame *cfi, int number,
                                     const struct expression_scope *scope, uint64_t *address) {
    struct column column;
    if (!read_column(cfi, number, &column))
        return STEP_UNKNOWN;
    if (!column.count) {
        if (!frame_knows(scope->frame, (uint64_t)number))
            return STEP_UNKNOWN;
        *address = scope->frame->registers[number];
        return STEP_DONE;
    }
    enum step step = expression_evaluate(column.operations, column.count, scope, address);
    return step != STEP_DONE || is_value(&column) ? step
                                                  : frame_read(scope->frame, *address, address);
}

static bool is_own_address(const struct column *column, unsigned number) {
    const Dwarf_Op *last = &column->operations[column->count - 1];
    return last->atom == DW_OP_breg0 + number && !last->number;
}

// In a realigned frame, gcc says that the frame pointer is saved where it points, and goes on
// saying so after the epilogue has restored it. That place is then in a caller's frame, above the
// CFA.
static void restore_register(const struct rule *rule, unsigned number,
                             const struct expression_scope *scope, struct snapshot *caller) {
    struct column column;
    uint64_t result;
    if (!read_column(rule->frame, (int)number, &column) || !column.count)
        return;
    if (expression_evaluate(column.operations, column.count, scope, &result) != STEP_DONE) {
        caller->known_registers &= ~register_bit(number);
    } else if (is_value(&column)) {
        caller->registers[number] = result;
        caller->known_registers |= register_bit(number);
    } else if (result < scope->cfa || rule->flags & RULE_SIGNAL ||
               !is_own_address(&column, number)) {
        frame_restore(caller, number, result);
    }
}

enum step cfi_step(const struct abi *abi, const struct rule *rule, struct snapshot *frame) {
    const struct snapshot callee = *frame;
    struct expression_scope scope = {.abi = abi, .frame = &callee};
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_frame_cfa(rule->frame, &operations, &count) != 0)
        return STEP_UNKNOWN;
    int return_column = dwarf_frame_info(rule->frame, NULL, NULL, NULL);
    enum step step = expression_evaluate(operations, count, &scope, &scope.cfa);
    if (step == STEP_DONE)
        step = find_return_address(rule->frame, return_column, &scope, &frame->pc);
    if (step != STEP_DONE)
        return step;
    frame->registers[abi->stack_pointer] = scope.cfa;
    frame->known_registers |= register_bit(abi->stack_pointer);
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        restore_register(rule, number, &scope, frame);
    frame->known_registers &= ~register_bit((unsigned)return_column);
    return STEP_DONE;
}
