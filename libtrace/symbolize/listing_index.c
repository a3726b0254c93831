// A table is its module's name, the number of its symbols, those, the size of its names, and those.
// A symbol is its start in 64 bits, and in 32 bits each its size and the offset of its name. Of
// several at one address, the one to show comes last.
#include "libtrace/symbolize/listing_index.h"

#include "libtrace/base/file.h"

enum { LISTING_FORMAT = 1, SYMBOL_SIZE = 16 };

// Each line has a module's name, size, use count, users, state and address. The middle ones change
// all the time.
static void add_modules(struct buffer *key, struct buffer *list) {
    char *rest = (char *)buffer_text(list);
    for (char *line; (line = strsep(&rest, "\n"));)
        for (unsigned column = 0; line; column++) {
            const char *word = strsep(&line, " ");
            if (column != 2 && column != 3)
                buffer_add(key, word, strlen(word) + 1);
        }
}

bool listing_key(struct buffer *key, enum listing_part part) {
    AUTO_ARRAY struct buffer modules = {0};
    buffer_format(key, "kallsyms %d, part %u, boot ", LISTING_FORMAT, part);
    // A kernel that cannot load modules has no such file.
    if (part == LISTING_WHOLE && !file_read("/proc/modules", &modules) &&
        access("/sys/module/module", F_OK) == 0)
        return false;
    add_modules(key, &modules);
    return file_read("/proc/sys/kernel/random/boot_id", key) && file_read("/sys/kernel/notes", key);
}

static void add_symbol(struct buffer *root, struct buffer *names,
                       const struct table_symbol *symbol) {
    uint64_t size = symbol->end - symbol->start;
    const uint64_t words[] = {htole64(symbol->start), htole64((size > UINT32_MAX ? 0 : size) |
                                                              (uint64_t)names->count << 32)};
    buffer_add(root, words, sizeof words);
    buffer_add(names, symbol->name, strlen(symbol->name) + 1);
}

void listing_index_add(struct buffer *root, const char *module, const struct symbol_table *table) {
    AUTO_ARRAY struct buffer names = {0};
    buffer_add(root, module, strlen(module) + 1);
    buffer_add_varint(root, table->symbols.count);
    for (size_t i = 0; i < table->symbols.count;) {
        struct symbol_run run = symbol_table_starting_with(table, &table->symbols.items[i]);
        const struct table_symbol *best =
            run.count > 1 ? symbol_table_find(table, run.items->start) : run.items;
        for (const struct table_symbol *alias = run.items; alias < run.items + run.count; alias++)
            if (alias != best)
                add_symbol(root, &names, alias);
        add_symbol(root, &names, best);
        i += run.count;
    }
    buffer_add_varint(root, names.count);
    buffer_add(root, names.items, names.count);
}

struct indexed_table listing_index_table(struct cursor root, const char *module) {
    while (root.left) {
        const char *name = cursor_string(&root);
        struct indexed_table table = {.symbols =
                                          cursor_split(&root, cursor_varint(&root), SYMBOL_SIZE)};
        table.names = cursor_split(&root, cursor_varint(&root), 1);
        if (strcmp(name, module) == 0)
            return table;
    }
    return (struct indexed_table){0};
}

static struct table_symbol symbol_at(struct indexed_table table, size_t index) {
    struct cursor bytes = cursor_range(table.symbols, index * SYMBOL_SIZE, SYMBOL_SIZE);
    struct table_symbol symbol = {.start = cursor_u64(&bytes)};
    symbol.end = symbol.start + cursor_u32(&bytes);
    cursor_take(&table.names, cursor_u32(&bytes));
    symbol.name = cursor_string(&table.names);
    return symbol;
}

bool indexed_table_find(struct indexed_table table, uint64_t address, const char **name) {
    size_t after = 0;
    for (size_t high = table.symbols.left / SYMBOL_SIZE; after < high;) {
        size_t middle = after + (high - after) / 2;
        struct cursor start = cursor_range(table.symbols, middle * SYMBOL_SIZE, SYMBOL_SIZE);
        if (cursor_u64(&start) <= address)
            after = middle + 1;
        else
            high = middle;
    }
    struct table_symbol symbol = after ? symbol_at(table, after - 1) : (struct table_symbol){0};
    *name = address < symbol.end && *symbol.name ? symbol.name : NULL;
    return *name;
}

bool indexed_table_start(struct indexed_table table, const char *name, uint64_t *address) {
    for (size_t i = 0; i < table.symbols.left / SYMBOL_SIZE; i++) {
        struct table_symbol symbol = symbol_at(table, i);
        if (!name || strcmp(symbol.name, name) == 0) {
            *address = symbol.start;
            return true;
        }
    }
    return false;
}
