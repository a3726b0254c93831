#include "libtrace/unwind/evaluator_code.h"

#include "libtrace/locate/elf_table.h"
#include "libtrace/locate/function_extents.h"

enum { SHORTEST_TABLE = 248, LONGEST_GAP = 2, MOST_INSTRUCTIONS = 1 << 18 };

static struct address_range find_function(const struct elf_file *file, const char *name) {
    static const uint32_t types[] = {SHT_DYNSYM, SHT_SYMTAB};
    for (size_t type = 0; type < LENGTH(types); type++) {
        AUTO_ELF_TABLE struct elf_table table = elf_table_open(file, types[type]);
        struct elf_table_entry entry;
        for (size_t i = 0; i < table.count; i++)
            if (elf_table_read(&table, i, &entry) && entry.section && strcmp(entry.name, name) == 0)
                return (struct address_range){entry.symbol.st_value,
                                              entry.symbol.st_value + entry.symbol.st_size};
    }
    return (struct address_range){0};
}

static void decode_part(struct evaluator_code *code, const struct abi *abi,
                        const struct elf_file *file, struct address_range part) {
    struct cursor bytes =
        cursor_range(elf_file_bytes_at(file, part.start), 0, part.end - part.start);
    struct evaluator_instruction next = {.address = part.start};
    while (code->instructions.count < MOST_INSTRUCTIONS &&
           !map_get(&code->number_by_address, next.address) && abi->decode(bytes, &next.decoded)) {
        array_push(&code->instructions, next);
        *map_at(&code->number_by_address, next.address) = code->instructions.count;
        cursor_take(&bytes, next.decoded.size);
        next.address += next.decoded.size;
    }
}

// A function that it ends by jumping to counts as one.
static void decode_cold_parts(struct evaluator_code *code, const struct abi *abi,
                              const struct elf_file *file) {
    for (size_t i = 0, count = code->instructions.count; i < count; i++) {
        struct evaluator_instruction each = code->instructions.items[i];
        uint64_t target = each.address + (uint64_t)each.decoded.distance;
        struct address_range part;
        if ((each.decoded.flow == FLOW_JUMP || each.decoded.flow == FLOW_BRANCH) &&
            !map_get(&code->number_by_address, target) &&
            function_extents_around(file, target, &part))
            decode_part(code, abi, file, part);
    }
}

static void mark_targets(struct evaluator_code *code) {
    ARRAY_EACH(each, &code->instructions) {
        bool has_target = each->decoded.flow == FLOW_JUMP || each->decoded.flow == FLOW_BRANCH;
        uint64_t number = has_target ? map_get(&code->number_by_address,
                                               each->address + (uint64_t)each->decoded.distance)
                                     : 0;
        if (number)
            code->instructions.items[number - 1].is_target = true;
    }
}

// Marks the targets of each run of pointers into the loop that is about as long as the table of
// opcodes. An opcode that cannot occur may point elsewhere. An entry is `size` bytes, and ends with
// its pointer.
static void mark_handlers(struct evaluator_code *code, struct cursor entries, size_t size,
                          struct address_range span) {
    AUTO_ARRAY ARRAY(uint64_t) run = {0};
    for (size_t gap = 0; !entries.overrun;) {
        cursor_take(&entries, size - WORD_SIZE);
        uint64_t pointer = cursor_u64(&entries);
        uint64_t number = pointer >= span.start && pointer <= span.end
                              ? map_get(&code->number_by_address, pointer)
                              : 0;
        if (number)
            array_push(&run, number);
        gap = number ? 0 : gap + 1;
        if (gap <= LONGEST_GAP && !entries.overrun)
            continue;
        for (size_t i = 0; run.count >= SHORTEST_TABLE && i < run.count; i++)
            code->has_handlers = code->instructions.items[run.items[i] - 1].is_handler = true;
        run.count = 0;
    }
}

static void find_handlers(struct evaluator_code *code, const struct elf_file *file) {
    struct address_range span = {UINT64_MAX, 0};
    ARRAY_EACH(each, &code->instructions) {
        span.start = each->address < span.start ? each->address : span.start;
        span.end = each->address > span.end ? each->address : span.end;
    }
    // A library may have its pointers only in its relocations.
    ARRAY_EACH(section, &file->sections) {
        const GElf_Shdr *header = &section->header;
        if ((header->sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) == SHF_ALLOC &&
            (header->sh_type == SHT_RELA || header->sh_type == SHT_PROGBITS))
            mark_handlers(code, elf_file_section_bytes(file, section),
                          header->sh_type == SHT_RELA ? sizeof(Elf64_Rela) : WORD_SIZE, span);
    }
}

void evaluator_code_init(struct evaluator_code *code, const struct abi *abi,
                         const struct elf_file *file) {
    *code = (struct evaluator_code){0};
    decode_part(code, abi, file, find_function(file, "_PyEval_EvalFrameDefault"));
    decode_cold_parts(code, abi, file);
    mark_targets(code);
    if (!code->instructions.count)
        return;
    find_handlers(code, file);
    code->fatal_error = find_function(file, "_Py_FatalErrorFunc").start;
}

void evaluator_code_deinit(struct evaluator_code *code) {
    array_deinit(&code->instructions);
    map_deinit(&code->number_by_address);
}
