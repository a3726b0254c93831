#include "libtrace/disassemble/code_reader.h"

#include <inttypes.h>

#include "libtrace/locate/elf_table.h"
#include "libtrace/locate/function_extents.h"
#include "libtrace/locate/module_layout.h"
#include "libtrace/model/names.h"

// A module's dynamic relocations, by the address that they fill in.
struct code_slots {
    struct map names;     // the address of a name in the file's bytes
    struct map functions; // the address of one of its own
    bool loaded;
};

void code_reader_deinit(struct code_reader *reader) {
    name_store_deinit(&reader->addresses);
    ARRAY_EACH(slots, &reader->slots) {
        map_deinit(&slots->names);
        map_deinit(&slots->functions);
    }
    array_deinit(&reader->slots);
}

static struct cursor bytes_at(const struct elf_file *file, uint64_t address) {
    if (file->header.e_type != ET_REL)
        return elf_file_bytes_at(file, address);
    AUTO_FREE uint64_t *layout = module_layout(file);
    for (size_t i = 0; i < file->sections.count; i++) {
        struct cursor bytes = elf_file_section_bytes(file, &file->sections.items[i]);
        if (layout[i] && address - layout[i] < bytes.left) {
            cursor_take(&bytes, address - layout[i]);
            return bytes;
        }
    }
    return (struct cursor){0};
}

static bool find_in_file(struct code_reader *reader, module_id module, uint64_t offset,
                         struct code_body *body) {
    struct module_names *files = name_store_of(&reader->addresses, module);
    const struct elf_file *file = files->tables->binary->code;
    uint64_t address;
    if (!name_store_address(&reader->addresses, files, offset, &address))
        return false;
    body->bias = address - offset;
    body->extent = (struct address_range){address, address + 1};
    body->no_code = "the file with its code was not found";
    struct symbol symbol;
    body->is_whole =
        symbolizer_symbol_at(pipeline_symbolizer(reader->pipeline), module, address, &symbol);
    if (body->is_whole) {
        body->extent = (struct address_range){symbol.start, symbol.start + symbol.size};
        body->symbol = symbol.name;
    } else {
        body->is_whole = function_extents_around(file, address, &body->extent);
    }
    if (!file)
        return true;
    if (!elf_file_is_intact(file)) {
        body->no_code = "the file with its code shrank while it was read";
        return true;
    }
    body->code = bytes_at(file, body->extent.start);
    body->is_unrelocated = file->header.e_type == ET_REL;
    body->architecture = file->header.e_machine == EM_X86_64    ? ARCH_X86_64
                         : file->header.e_machine == EM_AARCH64 ? ARCH_AARCH64
                                                                : ARCH_OTHER;
    return true;
}

static bool find_generated(struct code_reader *reader, location_id location,
                           struct code_body *body) {
    const struct trace *trace = pipeline_trace(reader->pipeline);
    struct jit_body generated;
    if (!jit_names_body(pipeline_jit_names(reader->pipeline), location, &generated))
        return false;
    const struct location *known = trace_location(trace, location);
    struct frames frames = trace_frames(trace, known->finding.frames);
    recording_id recording = trace_module(trace, known->facts.module)->facts.recording;
    const char *machine = trace_text(trace, trace_recording(trace, recording)->arch);
    body->extent = generated.extent;
    body->code = generated.code;
    body->no_code = "a perf map holds no code, as a jitdump does";
    body->symbol = frames.count ? trace_text(trace, frames.items->function) : "";
    body->is_whole = true;
    body->architecture = strcmp(machine, "x86_64") == 0    ? ARCH_X86_64
                         : strcmp(machine, "aarch64") == 0 ? ARCH_AARCH64
                                                           : ARCH_OTHER;
    return true;
}

bool code_reader_body(struct code_reader *reader, location_id id, struct code_body *body) {
    const struct location *location = trace_location(pipeline_trace(reader->pipeline), id);
    module_id module = location->facts.module;
    enum module_kind kind = trace_module(pipeline_trace(reader->pipeline), module)->facts.kind;
    // A location whose frames were given has lost the version of its generated code.
    uint32_t unusable = LOCATION_NO_OFFSET | (kind == MODULE_JIT ? LOCATION_FIXED : 0);
    if ((location->facts.flags & unusable) ||
        (kind != MODULE_JIT && !module_has_files(pipeline_trace(reader->pipeline), module)))
        return false;
    *body = (struct code_body){.symbol = ""};
    if (!(kind == MODULE_JIT
              ? find_generated(reader, id, body)
              : find_in_file(reader, module, location_lookup_offset(location), body)))
        return false;
    uint64_t size = body->extent.end - body->extent.start;
    if (body->is_whole)
        body->code = cursor_range(body->code, 0, size);
    if (body->code.left)
        body->no_code = NULL;
    return true;
}

void code_add_symbol_name(struct buffer *out, const char *symbol) {
    name_add_short(out, symbol);
    if (strstr(symbol, ".cold"))
        buffer_add_text(out, ".cold");
}

void code_reader_add_name(struct code_reader *reader, module_id module, uint64_t address,
                          struct buffer *out) {
    struct symbol symbol;
    if (!symbolizer_symbol_at(pipeline_symbolizer(reader->pipeline), module, address, &symbol))
        return;
    code_add_symbol_name(out, symbol.name);
    if (address != symbol.start)
        buffer_format(out, "+0x%" PRIx64, address - symbol.start);
}

static void load_slots(struct code_slots *slots, const struct elf_file *file) {
    AUTO_ELF_TABLE struct elf_table table = elf_table_open(file, SHT_DYNSYM);
    if (!table.count)
        return;
    ARRAY_EACH(section, &file->sections) {
        if (section->header.sh_type != SHT_RELA || !(section->header.sh_flags & SHF_ALLOC))
            continue;
        Elf_Data *data = elf_table_data(&table, section);
        GElf_Rela relocation;
        for (size_t i = 0; data && elf_table_relocation(data, i, &relocation); i++) {
            uint64_t type = GELF_R_TYPE(relocation.r_info);
            struct elf_table_entry entry;
            if (type == R_X86_64_RELATIVE)
                *map_at(&slots->functions, relocation.r_offset) = (uint64_t)relocation.r_addend;
            else if ((type == R_X86_64_GLOB_DAT || type == R_X86_64_JUMP_SLOT) &&
                     elf_table_read(&table, GELF_R_SYM(relocation.r_info), &entry))
                *map_at(&slots->names, relocation.r_offset) = (uintptr_t)entry.name;
        }
    }
}

// Elsewhere a pointer is a variable, and its first value says nothing.
static bool is_in_offset_table(const struct elf_file *file, uint64_t address) {
    const struct elf_section *table = elf_file_section(file, ".got");
    return table && address - table->header.sh_addr < table->header.sh_size;
}

void code_reader_add_slot_name(struct code_reader *reader, module_id module, uint64_t slot,
                               struct buffer *out) {
    if (trace_module(pipeline_trace(reader->pipeline), module)->facts.kind != MODULE_FILE)
        return;
    const struct elf_file *file = finder_find(pipeline_finder(reader->pipeline), module)->code;
    struct code_slots *slots = array_at(&reader->slots, module);
    if (!slots->loaded)
        load_slots(slots, file);
    slots->loaded = true;
    const char *name = (const char *)(uintptr_t)map_get(&slots->names, slot);
    uint64_t function = map_get(&slots->functions, slot);
    if (name)
        code_add_symbol_name(out, name);
    else if (function && is_in_offset_table(file, slot))
        code_reader_add_name(reader, module, function, out);
}
