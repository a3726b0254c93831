#include "libtrace/symbolize/symbolizer.h"

#include "libtrace/model/names.h"
#include "libtrace/symbolize/elf_symbols.h"

struct symbolizer {
    struct trace *trace;
    struct finder *finder;
    enum lookup_depth depth;
    struct map tables_by_binary;
    ARRAY(struct elf_symbols *) tables;
};

struct symbolizer *symbolizer_create(struct trace *trace, struct finder *finder, struct pool *pool,
                                     enum lookup_depth depth) {
    (void)pool;
    struct symbolizer *symbolizer = NEW(struct symbolizer);
    *symbolizer = (struct symbolizer){.trace = trace, .finder = finder, .depth = depth};
    return symbolizer;
}

void symbolizer_destroy(struct symbolizer *symbolizer) {
    ARRAY_EACH(table, &symbolizer->tables) {
        elf_symbols_deinit(*table);
        free(*table);
    }
    array_deinit(&symbolizer->tables);
    map_deinit(&symbolizer->tables_by_binary);
    free(symbolizer);
}

void symbolizer_prefetch(struct symbolizer *symbolizer, module_id module) {
    (void)symbolizer, (void)module;
}

bool symbolizer_symbol_at(struct symbolizer *symbolizer, module_id module, uint64_t address,
                          struct symbol *symbol) {
    const struct binary *binary = finder_find(symbolizer->finder, module);
    uint64_t *slot = map_at(&symbolizer->tables_by_binary, (uintptr_t)binary);
    if (!*slot) {
        struct elf_symbols *symbols = NEW(struct elf_symbols);
        elf_symbols_init(symbols, binary, false);
        array_push(&symbolizer->tables, symbols);
        *slot = symbolizer->tables.count;
    }
    const struct table_symbol *found =
        symbol_table_find(&symbolizer->tables.items[*slot - 1]->table, address);
    if (found)
        *symbol = (struct symbol){found->name, found->start, found->end - found->start};
    return found;
}

void symbolizer_run(struct symbolizer *symbolizer, const location_id *locations, size_t count) {
    struct trace *trace = symbolizer->trace;
    AUTO_ARRAY struct buffer name = {0};
    for (size_t i = 0; i < count; i++) {
        const struct location *location = trace_location(trace, locations[i]);
        module_id module = location->facts.module;
        struct finding finding = {.no_name = REASON_KERNEL_SYMBOLS_MISSING,
                                  .depth = symbolizer->depth};
        if (!module_is_kernel(trace_module(trace, module))) {
            const struct binary *binary = finder_find(symbolizer->finder, module);
            uint64_t address;
            struct symbol symbol;
            finding.no_name = binary->missing ? binary->missing : REASON_STRIPPED;
            if (binary_offset_to_address(binary, location_lookup_offset(location), &address) &&
                symbolizer_symbol_at(symbolizer, module, address, &symbol)) {
                name.count = 0;
                name_add_short(&name, symbol.name);
                struct frame frame = {.function = trace_add_text(trace, buffer_text(&name))};
                frame.symbol = trace_add_text(trace, symbol.name);
                finding.frames = trace_add_frames(trace, &frame, 1);
                finding.no_name = REASON_NONE;
            }
        }
        trace_improve_finding(trace, locations[i], finding);
    }
}
