#include "libtrace/symbolize/vdso.h"

#include "libtrace/base/map.h"
#include "libtrace/locate/function_extents.h"

// Room for a landing pad, a frame that is set up and taken down, and the jump.
enum { LONGEST_WRAPPER = 32 };

static const uint64_t SEVERAL_WRAPPERS = UINT64_MAX;

// Where the function's last instruction jumps to, or 0.
static uint64_t jump_target(const struct elf_file *code, const struct table_symbol *function) {
    if (function->end - function->start > LONGEST_WRAPPER)
        return 0;
    if (code->header.e_machine == EM_AARCH64) {
        struct cursor last = elf_file_bytes_at(code, function->end - 4);
        uint32_t branch = cursor_u32(&last);
        return branch >> 26 == 5 ? function->end - 4 + (uint64_t)((int32_t)(branch << 6) / 16) : 0;
    }
    if (code->header.e_machine != EM_X86_64 && code->header.e_machine != EM_386)
        return 0;
    struct cursor last = elf_file_bytes_at(code, function->end - 5);
    if (function->end - function->start >= 5 && cursor_u8(&last) == 0xe9)
        return function->end + (uint64_t)(int32_t)cursor_u32(&last);
    last = elf_file_bytes_at(code, function->end - 2);
    return cursor_u8(&last) == 0xeb ? function->end + (uint64_t)(int8_t)cursor_u8(&last) : 0;
}

void vdso_add_symbols(struct symbol_table *table, const struct elf_file *code) {
    struct function_extents extents = function_extents_of(code);
    AUTO_ARRAY ARRAY(struct table_symbol) bodies = {0};
    struct map wrapper_by_body = {0};
    ARRAY_EACH(symbol, &table->symbols) {
        uint64_t start = jump_target(code, symbol);
        uint64_t end = start ? function_extents_end(&extents, start) : 0;
        if (!end || symbol_table_find(table, start))
            continue;
        uint64_t *wrapper = map_at(&wrapper_by_body, start);
        *wrapper = !*wrapper || *wrapper == symbol->start ? symbol->start : SEVERAL_WRAPPERS;
        array_push(&bodies, (struct table_symbol){start, end, symbol->name, symbol->flags, 0});
    }
    ARRAY_EACH(body, &bodies)
        if (map_get(&wrapper_by_body, body->start) != SEVERAL_WRAPPERS)
            array_push(&table->symbols, *body);
    map_deinit(&wrapper_by_body);
    symbol_table_sort(table);
}
