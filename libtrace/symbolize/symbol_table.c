#include "libtrace/symbolize/symbol_table.h"

#include "libtrace/base/text.h"

enum { DIGIT_BITS = 11, DIGIT_VALUES = 1 << DIGIT_BITS };

void symbol_table_deinit(struct symbol_table *table) {
    array_deinit(&table->symbols);
    arena_deinit(&table->names);
}

static size_t digit(const struct table_symbol *symbol, unsigned shift) {
    return symbol->start >> shift & (DIGIT_VALUES - 1);
}

// A radix sort, over only the bits in which addresses differ.
static void sort_by_start(struct symbol_table *table) {
    struct table_symbol *from = table->symbols.items;
    size_t count = table->symbols.count;
    uint64_t varying = 0;
    bool sorted = true;
    for (size_t i = 1; i < count; i++) {
        varying |= from[i].start ^ from[0].start;
        sorted &= from[i - 1].start <= from[i].start;
    }
    if (sorted)
        return;
    struct table_symbol *to = reallocate(NULL, count, sizeof *to);
    for (unsigned shift = 0; shift < 64 && varying >> shift; shift += DIGIT_BITS) {
        shift += (unsigned)__builtin_ctzll(varying >> shift);
        size_t places[DIGIT_VALUES + 1] = {0};
        for (size_t i = 0; i < count; i++)
            places[digit(&from[i], shift) + 1]++;
        for (size_t value = 1; value < DIGIT_VALUES; value++)
            places[value] += places[value - 1];
        for (size_t i = 0; i < count; i++)
            to[places[digit(&from[i], shift)]++] = from[i];
        struct table_symbol *emptied = from;
        from = to;
        to = emptied;
    }
    free(to);
    table->symbols.items = from;
    table->symbols.capacity = count;
}

// A label inside a sized symbol, or at its start, covers nothing: the function knows better.
static void end_unsized(struct table_symbol *symbols, size_t count) {
    uint64_t sized_reach = 0;
    for (size_t first = 0, next; first < count; first = next) {
        uint64_t start = symbols[first].start;
        for (next = first; next < count && symbols[next].start == start; next++)
            if (!(symbols[next].flags & SYMBOL_UNSIZED) && symbols[next].end > sized_reach)
                sized_reach = symbols[next].end;
        uint64_t limit = next < count ? symbols[next].start : UINT64_MAX;
        if (start < sized_reach)
            limit = start;
        for (size_t i = first; i < next; i++)
            if (symbols[i].flags & SYMBOL_UNSIZED && symbols[i].end > limit)
                symbols[i].end = limit;
    }
}

void symbol_table_sort(struct symbol_table *table) {
    sort_by_start(table);
    struct table_symbol *symbols = table->symbols.items;
    end_unsized(symbols, table->symbols.count);
    uint32_t kept = 0;
    for (size_t i = 0; i < table->symbols.count && kept < UINT32_MAX; i++) {
        struct table_symbol symbol = symbols[i];
        if (!symbol.name || symbol.end <= symbol.start)
            continue;
        symbol.outer = kept;
        while (symbol.outer && symbols[symbol.outer - 1].end <= symbol.end)
            symbol.outer = symbols[symbol.outer - 1].outer;
        symbols[kept++] = symbol;
    }
    table->symbols.count = kept;
}

// A linker script's label shares its address with the first function after it.
static bool is_boundary(const char *name) {
    static const char *const whole[] = {"_text", "_stext", "_sinittext"};
    static const char *const endings[] = {"_text_start", "_text_end", "_thunk_start", "_thunk_end"};
    for (size_t i = 0; i < LENGTH(whole); i++)
        if (strcmp(name, whole[i]) == 0)
            return true;
    for (size_t i = 0; i < LENGTH(endings); i++)
        if (text_ends_with(name, endings[i]))
            return true;
    return text_starts_with(name, "__start_") || text_starts_with(name, "__stop_");
}

// The lower, the likelier that it is the name that a programmer wrote.
static uint64_t obscurity(const struct table_symbol *symbol) {
    const char *name = symbol->name;
    size_t size = strcspn(name, "@"), underscores = strspn(name, "_");
    uint64_t flags = symbol->flags & ~(uint32_t)(SYMBOL_WEAK | SYMBOL_STATIC);
    if (name[size] && name[size + 1] != '@')
        flags |= SYMBOL_OLD_VERSION;
    return (uint64_t)is_boundary(name) << 56 | flags << 48 | (underscores & 0xff) << 40 |
           (uint64_t)(symbol->flags & SYMBOL_WEAK) << 32 | (uint32_t)size;
}

static bool is_better(const struct table_symbol *alias, const struct table_symbol *best) {
    int order = COMPARE(obscurity(alias), obscurity(best));
    if (!order)
        order = strcmp(alias->name, best->name);
    return order < 0;
}

// The index of the first symbol that starts after the address.
static size_t first_after(const struct symbol_table *table, uint64_t address) {
    const struct table_symbol *symbols = table->symbols.items;
    size_t after = 0;
    for (size_t high = table->symbols.count; after < high;) {
        size_t middle = after + (high - after) / 2;
        if (symbols[middle].start <= address)
            after = middle + 1;
        else
            high = middle;
    }
    return after;
}

bool symbol_table_gap(const struct symbol_table *table, uint64_t address, uint64_t *start,
                      uint64_t *end) {
    const struct table_symbol *symbols = table->symbols.items;
    size_t after = first_after(table, address);
    if (!after || after == table->symbols.count)
        return false;
    *end = symbols[after].start;
    for (; after; after = symbols[after - 1].outer)
        *start = symbols[after - 1].end;
    return true;
}

const struct table_symbol *symbol_table_find(const struct symbol_table *table, uint64_t address) {
    const struct table_symbol *symbols = table->symbols.items;
    size_t after = first_after(table, address);
    while (after && symbols[after - 1].end <= address)
        after = symbols[after - 1].outer;
    if (!after)
        return NULL;
    const struct table_symbol *best = &symbols[--after];
    while (after-- && symbols[after].start == best->start)
        if (symbols[after].end > address && is_better(&symbols[after], best))
            best = &symbols[after];
    return best;
}

struct symbol_run symbol_table_starting_with(const struct symbol_table *table,
                                             const struct table_symbol *symbol) {
    const struct table_symbol *first = symbol, *after = symbol + 1, *all = table->symbols.items;
    while (first > all && first[-1].start == symbol->start)
        first--;
    while (after < all + table->symbols.count && after->start == symbol->start)
        after++;
    return (struct symbol_run){first, (size_t)(after - first)};
}
