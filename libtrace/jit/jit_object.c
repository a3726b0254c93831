#include "libtrace/jit/jit_object.h"

#include "libtrace/base/buffer.h"
#include "libtrace/locate/elf_table.h"
#include "libtrace/locate/module_layout.h"

static void list_functions(struct jit_object *object) {
    const struct elf_file *file = object->file;
    AUTO_ELF_TABLE struct elf_table table = elf_table_open(file, SHT_SYMTAB);
    AUTO_FREE uint64_t *layout = module_layout(file);
    struct elf_table_entry entry;
    for (size_t i = 0; i < table.count; i++) {
        if (!elf_table_read(&table, i, &entry) || GELF_ST_TYPE(entry.symbol.st_info) != STT_FUNC ||
            !entry.section || entry.section >= file->sections.count)
            continue;
        const struct elf_section *section = &file->sections.items[entry.section];
        uint64_t offset = entry.symbol.st_value;
        array_push(&object->functions,
                   (struct object_function){entry.name, section->header.sh_addr + offset,
                                            layout[entry.section] + offset,
                                            cursor_range(elf_file_section_bytes(file, section),
                                                         offset, entry.symbol.st_size)});
    }
}

struct jit_object *jit_object_create(struct cursor bytes) {
    struct buffer copy = {0};
    buffer_add(&copy, bytes.at, bytes.left);
    struct error error;
    struct elf_file *file =
        copy.count ? elf_file_from_memory("an object of LLVM's", copy.items, copy.count, &error)
                   : NULL;
    if (!file || file->header.e_type != ET_REL) {
        elf_file_close(file);
        return NULL;
    }
    struct jit_object *object = NEW(struct jit_object);
    *object = (struct jit_object){.file = file, .binary = {.code = file, .debug = file}};
    list_functions(object);
    return object;
}

void jit_object_destroy(struct jit_object *object) {
    debug_info_destroy(object->debug);
    elf_file_close(object->file);
    array_deinit(&object->functions);
    free(object);
}

struct debug_answer jit_object_lines(struct jit_object *object, uint64_t object_address,
                                     struct pool *pool) {
    static const struct search_options nowhere = {.no_default_paths = true};
    if (!elf_file_section(object->file, ".debug_info"))
        return (struct debug_answer){0};
    if (!object->debug)
        object->debug = debug_info_create(&object->binary, &nowhere, "", pool);
    struct debug_query query = {.address = object_address};
    debug_info_look_up(object->debug, &query, 1);
    return query.answer;
}
