#include "libtrace/symbolize/line_table.h"

#include <dwarf.h>

struct header {
    struct cursor bytes;
    size_t offset_size;
    const struct debug_sections *sections, *alternate;
};

static const char *string_at(struct header *header, struct cursor strings) {
    cursor_take(&strings, cursor_number(&header->bytes, header->offset_size));
    return cursor_string(&strings);
}

// Reads a field of a directory or a file as text or as a number, whichever its form is.
static struct line_file read_field(struct header *header, uint64_t form) {
    struct cursor *bytes = &header->bytes;
    switch (form) {
    case DW_FORM_string:
        return (struct line_file){cursor_string(bytes), 0};
    case DW_FORM_line_strp:
        return (struct line_file){string_at(header, header->sections->bytes[DEBUG_LINE_STR]), 0};
    case DW_FORM_strp:
        return (struct line_file){string_at(header, header->sections->bytes[DEBUG_STR]), 0};
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt:
        return (struct line_file){string_at(header, header->alternate->bytes[DEBUG_STR]), 0};
    case DW_FORM_udata:
        return (struct line_file){"", cursor_varint(bytes)};
    case DW_FORM_data1:
        return (struct line_file){"", cursor_u8(bytes)};
    case DW_FORM_data2:
        return (struct line_file){"", cursor_u16(bytes)};
    case DW_FORM_data4:
        return (struct line_file){"", cursor_u32(bytes)};
    case DW_FORM_data8:
        return (struct line_file){"", cursor_u64(bytes)};
    case DW_FORM_data16:
        cursor_take(bytes, 16);
        break;
    case DW_FORM_block:
        cursor_take(bytes, cursor_varint(bytes));
        break;
    default:
        cursor_fail(bytes);
    }
    return (struct line_file){"", 0};
}

// From DWARF 5, each list starts by describing its fields.
static void read_described_list(struct header *header, struct line_table *table, bool of_files) {
    uint8_t field_count = cursor_u8(&header->bytes);
    struct cursor description = header->bytes;
    for (unsigned i = 0; i < 2U * field_count; i++)
        cursor_varint(&header->bytes);
    for (uint64_t left = cursor_varint(&header->bytes);
         left && field_count && !header->bytes.overrun; left--) {
        struct cursor fields = description;
        struct line_file entry = {"", 0};
        for (unsigned i = 0; i < field_count; i++) {
            uint64_t meaning = cursor_varint(&fields);
            struct line_file field = read_field(header, cursor_varint(&fields));
            if (meaning == DW_LNCT_path)
                entry.name = field.name;
            if (meaning == DW_LNCT_directory_index)
                entry.directory = field.directory;
        }
        if (of_files)
            array_push(&table->files, entry);
        else
            array_push(&table->directories, entry);
    }
}

// Before DWARF 5 both lists count from 1.
static void read_plain_lists(struct cursor *bytes, struct line_table *table) {
    array_push(&table->directories, (struct line_file){table->unit_directory, 0});
    array_push(&table->files, (struct line_file){"", 0});
    for (const char *name; *(name = cursor_string(bytes));)
        array_push(&table->directories, (struct line_file){name, 0});
    for (const char *name; *(name = cursor_string(bytes));) {
        array_push(&table->files, (struct line_file){name, cursor_varint(bytes)});
        cursor_varint(bytes); // its time
        cursor_varint(bytes); // its size
    }
}

bool line_table_init(struct line_table *table, const struct debug_sections *sections,
                     const struct debug_sections *alternate, uint64_t offset,
                     const char *unit_directory) {
    *table = (struct line_table){.unit_directory = unit_directory ? unit_directory : ""};
    struct header header = {.offset_size = 4, .sections = sections, .alternate = alternate};
    struct cursor section = sections->bytes[DEBUG_LINE];
    cursor_take(&section, offset);
    uint64_t size = cursor_u32(&section);
    if (size == UINT32_MAX) {
        header.offset_size = 8;
        size = cursor_u64(&section);
    }
    struct cursor program = cursor_split(&section, size, 1);
    uint16_t version = cursor_u16(&program);
    if (version >= 5)
        cursor_u16(&program); // the sizes of an address and a segment
    header.bytes = cursor_split(&program, cursor_number(&program, header.offset_size), 1);
    table->instruction_size = cursor_u8(&header.bytes);
    cursor_take(&header.bytes, version >= 4 ? 2 : 1); // operations per instruction, and is_stmt
    table->line_base = (int8_t)cursor_u8(&header.bytes);
    table->line_range = cursor_u8(&header.bytes);
    table->opcode_base = cursor_u8(&header.bytes);
    table->operand_counts = cursor_split(&header.bytes, table->opcode_base - 1U, 1);
    if (version >= 5) {
        read_described_list(&header, table, false);
        read_described_list(&header, table, true);
    } else {
        read_plain_lists(&header.bytes, table);
    }
    if (version < 2 || version > 5 || header.bytes.overrun || !table->line_range)
        return false;
    table->program = program;
    return true;
}

static void save_bytes(struct buffer *out, struct cursor bytes) {
    buffer_add_varint(out, bytes.left);
    buffer_add(out, bytes.at, bytes.left);
}

static void save_text(struct buffer *out, const char *text) {
    buffer_add(out, text, strlen(text) + 1);
}

void line_table_save(const struct line_table *table, struct buffer *out) {
    const uint8_t numbers[] = {table->instruction_size, table->line_range, table->opcode_base,
                               (uint8_t)table->line_base};
    buffer_add(out, numbers, sizeof numbers);
    save_bytes(out, table->operand_counts);
    save_bytes(out, table->program);
    save_text(out, table->unit_directory ?: "");
    buffer_add_varint(out, table->directories.count);
    ARRAY_EACH(directory, &table->directories)
        save_text(out, directory->name);
    buffer_add_varint(out, table->files.count);
    ARRAY_EACH(file, &table->files) {
        save_text(out, file->name);
        buffer_add_varint(out, file->directory);
    }
}

bool line_table_restore(struct line_table *table, struct cursor *bytes) {
    *table = (struct line_table){.instruction_size = cursor_u8(bytes)};
    table->line_range = cursor_u8(bytes);
    table->opcode_base = cursor_u8(bytes);
    table->line_base = (int8_t)cursor_u8(bytes);
    table->operand_counts = cursor_split(bytes, cursor_varint(bytes), 1);
    table->program = cursor_split(bytes, cursor_varint(bytes), 1);
    table->unit_directory = cursor_string(bytes);
    for (uint64_t count = cursor_varint(bytes); count && bytes->left; count--)
        array_push(&table->directories, (struct line_file){cursor_string(bytes), 0});
    for (uint64_t count = cursor_varint(bytes); count && bytes->left; count--) {
        const char *name = cursor_string(bytes);
        array_push(&table->files, (struct line_file){name, cursor_varint(bytes)});
    }
    return !bytes->overrun &&
           (!table->program.left ||
            (table->line_range && table->operand_counts.left + 1 == table->opcode_base));
}

void line_table_deinit(struct line_table *table) {
    array_deinit(&table->directories);
    array_deinit(&table->files);
}

struct row {
    uint64_t address;
    uint32_t file, line;
};

enum step { STEP_SETS_STATE, STEP_ADDS_ROW, STEP_ENDS_SEQUENCE };

static uint32_t read_line_step(struct cursor *program) {
    const uint8_t *start = program->at;
    uint64_t value = cursor_varint(program);
    size_t bits = 7 * (size_t)(program->at - start);
    if (bits && bits < 64 && value >> (bits - 1))
        value |= UINT64_MAX << bits;
    return (uint32_t)value;
}

static enum step run_extended(struct cursor *program, struct row *row) {
    struct cursor operands = cursor_split(program, cursor_varint(program), 1);
    uint8_t opcode = cursor_u8(&operands);
    if (opcode == DW_LNE_set_address && operands.left <= sizeof row->address)
        row->address = cursor_number(&operands, operands.left);
    return opcode == DW_LNE_end_sequence ? STEP_ENDS_SEQUENCE : STEP_SETS_STATE;
}

static enum step run_opcode(const struct line_table *table, struct cursor *program,
                            struct row *row) {
    unsigned opcode = cursor_u8(program);
    if (opcode >= table->opcode_base) {
        opcode -= table->opcode_base;
        row->address += opcode / table->line_range * table->instruction_size;
        row->line += (uint32_t)table->line_base + opcode % table->line_range;
        return STEP_ADDS_ROW;
    }
    switch (opcode) {
    case 0:
        return run_extended(program, row);
    case DW_LNS_copy:
        return STEP_ADDS_ROW;
    case DW_LNS_advance_pc:
        row->address += cursor_varint(program) * table->instruction_size;
        break;
    case DW_LNS_advance_line:
        row->line += read_line_step(program);
        break;
    case DW_LNS_set_file:
        row->file = (uint32_t)cursor_varint(program);
        break;
    case DW_LNS_const_add_pc:
        row->address += (255U - table->opcode_base) / table->line_range * table->instruction_size;
        break;
    case DW_LNS_fixed_advance_pc:
        row->address += cursor_u16(program);
        break;
    default:
        for (unsigned left = table->operand_counts.at[opcode - 1]; left; left--)
            cursor_varint(program);
    }
    return STEP_SETS_STATE;
}

// Each function that was folded has left its sequence, which starts at or just after its
// declaration.
static uint64_t distance_from_declaration(const struct unit_query *query, struct row first) {
    return (uint64_t)(first.file != query->declared_file) << 32 |
           (first.line - query->declared_line);
}

// Returns how many queries the sequence answered for good.
static size_t run_sequence(const struct line_table *table, struct cursor *program,
                           struct address_range code, struct unit_queries queries) {
    struct row row = {.file = 1, .line = 1}, previous = {0}, first = {0};
    size_t next = queries.count, answered = 0;
    for (bool started = false; program->left;) {
        enum step step = run_opcode(table, program, &row);
        if (step == STEP_SETS_STATE)
            continue;
        first = started ? first : row;
        if (!started && address_is_kept(code, row.address))
            next = unit_queries_from(queries, row.address);
        for (; next < queries.count && queries.items[next].address < row.address; next++) {
            struct unit_query *query = &queries.items[next];
            uint64_t distance = query->only_function ? distance_from_declaration(query, first) : 0;
            if (!query->has_row || distance < query->row_distance) {
                query->has_row = true;
                query->row_distance = distance;
                query->file = previous.file;
                query->line = previous.line;
                answered += !query->only_function;
            }
        }
        if (step == STEP_ENDS_SEQUENCE)
            break;
        started = true;
        previous = row;
    }
    return answered;
}

void line_table_find(const struct line_table *table, struct address_range code,
                     struct unit_queries queries) {
    struct cursor program = table->program;
    for (size_t left = queries.count; left && program.left;)
        left -= run_sequence(table, &program, code, queries);
}

static void join(struct buffer *path, size_t start, const char *part) {
    if (*part == '/')
        path->count = start;
    if (path->count > start) {
        while (part[0] == '.' && (part[1] == '/' || !part[1]))
            part += 1 + strspn(part + 1, "/");
        if (*part && path->items[path->count - 1] != '/')
            buffer_add_text(path, "/");
    }
    buffer_add_text(path, part);
}

void line_table_add_path(const struct line_table *table, uint64_t file, struct buffer *path) {
    if (file >= table->files.count || !*table->files.items[file].name)
        return;
    const struct line_file *entry = &table->files.items[file];
    size_t start = path->count;
    // Directory 0 repeats the unit's, which distributions make relative.
    if (*table->unit_directory == '/')
        join(path, start, table->unit_directory);
    if (table->directories.count)
        join(path, start, table->directories.items[0].name);
    if (entry->directory && entry->directory < table->directories.count)
        join(path, start, table->directories.items[entry->directory].name);
    join(path, start, entry->name);
}
