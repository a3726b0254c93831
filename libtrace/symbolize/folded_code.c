#include "libtrace/symbolize/folded_code.h"

#include "libtrace/base/text.h"
#include "libtrace/model/names.h"

// Thousands of instances of a template may be folded into one.
enum { MOST_COMPARED = 64 };

static enum linker_folding linker_of(const struct elf_file *file) {
    if (!file)
        return LINKER_NEVER_FOLDS;
    struct cursor comment = elf_file_section_bytes(file, elf_file_section(file, ".comment"));
    while (comment.left) {
        const char *line = cursor_string(&comment);
        if (text_starts_with(line, "mold ") ||
            (text_starts_with(line, "Linker: ") && strstr(line, "LLD")))
            return LINKER_MAY_FOLD;
    }
    return elf_file_section(file, ".note.gnu.gold-version") ? LINKER_MAY_HIDE : LINKER_NEVER_FOLDS;
}

enum linker_folding folded_code_linker(const struct binary *binary) {
    return linker_of(binary->code) ?: linker_of(binary->symbols);
}

static bool is_mangled(const char *name) {
    return text_starts_with(name, "_Z") || text_starts_with(name, "_R");
}

// An alias in C is weak, versioned or reserved, as a rule. Without a linker that folds, only gcc's
// folding of static functions is left.
static bool may_be_folded(const struct table_symbol *symbol, enum linker_folding linker) {
    const char *name = symbol->name;
    if (symbol->flags & (SYMBOL_UNSIZED | SYMBOL_RESOLVER | SYMBOL_OLD_VERSION) ||
        strchr(name, '@'))
        return false;
    if (is_mangled(name))
        return true;
    if (symbol->flags & SYMBOL_WEAK || text_starts_with(name, "__"))
        return false;
    return linker != LINKER_NEVER_FOLDS || (symbol->flags & SYMBOL_STATIC && *name != '_');
}

// The constructors of one class have one short name, and an alias may add a prefix, as _IO_puts
// does.
static bool is_listed(const struct buffer *names, const char *name) {
    for (const char *at = names->items; at && at < names->items + names->count;
         at += strlen(at) + 1)
        if (strcmp(at, name) == 0 || (*at == '_' && text_ends_with(at, name)) ||
            (*name == '_' && text_ends_with(name, at)))
            return true;
    return false;
}

// The first in the table is shown, as that is the one whose debug info lld, mold and gcc keep.
static struct folded_code sharing_address(const struct symbol_table *table,
                                          const struct table_symbol *symbol,
                                          enum linker_folding linker) {
    struct folded_code folded = {0};
    struct symbol_run run = symbol_table_starting_with(table, symbol);
    if (run.count < 2 || !may_be_folded(symbol, linker))
        return folded;
    AUTO_ARRAY struct buffer names = {0}, name = {0};
    for (size_t i = 0; i < run.count && i < MOST_COMPARED && folded.count < LENGTH(folded.names);
         i++) {
        const struct table_symbol *each = &run.items[i];
        if (each->end != symbol->end || !may_be_folded(each, linker))
            continue;
        name.count = 0;
        name_add_short(&name, each->name);
        if (is_listed(&names, buffer_text(&name)))
            continue;
        buffer_add(&names, name.items, name.count + 1);
        folded.names[folded.count++] = each->name;
    }
    folded.count = folded.count > 1 ? folded.count : 0;
    return folded;
}

void folding_deinit(struct folding *folding) {
    interner_deinit(&folding->names);
    array_deinit(&folding->symbol_by_name);
}

static const struct table_symbol *find_sharer(struct folding *folding, const char *name,
                                              size_t size) {
    const struct table_symbol *all = folding->table->symbols.items;
    for (size_t i = 1; !folding->is_indexed && i < folding->table->symbols.count; i++)
        for (size_t each = i - 1; all[i - 1].start == all[i].start && each <= i; each++)
            *array_at(&folding->symbol_by_name, interner_add(&folding->names, all[each].name,
                                                             strlen(all[each].name))) = &all[each];
    folding->is_indexed = true;
    return *array_at(&folding->symbol_by_name, interner_find(&folding->names, name, size));
}

// gcc names the cold part of folded functions after only one of them.
struct folded_code folded_code_at(struct folding *folding, const struct table_symbol *symbol) {
    struct folded_code folded = sharing_address(folding->table, symbol, folding->linker);
    if (folded.count || !text_ends_with(symbol->name, ".cold"))
        return folded;
    const struct table_symbol *hot =
        find_sharer(folding, symbol->name, strlen(symbol->name) - strlen(".cold"));
    if (hot)
        folded = sharing_address(folding->table, hot, folding->linker);
    for (size_t i = 1; i < folded.count; i++)
        folded.names[i] = folded.names[i] == hot->name ? folded.names[0] : folded.names[i];
    folded.names[0] = symbol->name;
    return folded;
}
