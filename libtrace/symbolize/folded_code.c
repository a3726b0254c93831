#include "libtrace/symbolize/folded_code.h"

#include "libtrace/base/text.h"
#include "libtrace/model/names.h"

// Thousands of instances of a template may be folded into one.
enum { MOST_COMPARED = 64 };

static bool names_folding_linker(const struct elf_file *file) {
    if (!file)
        return false;
    struct cursor comment = elf_file_section_bytes(file, elf_file_section(file, ".comment"));
    while (comment.left) {
        const char *line = cursor_string(&comment);
        if (text_starts_with(line, "mold ") ||
            (text_starts_with(line, "Linker: ") && strstr(line, "LLD")))
            return true;
    }
    return elf_file_section(file, ".note.gnu.gold-version");
}

bool folded_code_is_possible(const struct binary *binary) {
    return names_folding_linker(binary->code) || names_folding_linker(binary->symbols);
}

static bool is_mangled(const char *name) {
    return text_starts_with(name, "_Z") || text_starts_with(name, "_R");
}

// An alias in C is weak, versioned or reserved, as a rule. Without a linker that folds, only gcc's
// folding of static functions is left.
static bool may_be_folded(const struct table_symbol *symbol, bool linker_can_fold) {
    const char *name = symbol->name;
    if (symbol->flags & (SYMBOL_UNSIZED | SYMBOL_RESOLVER | SYMBOL_OLD_VERSION) ||
        strchr(name, '@'))
        return false;
    if (is_mangled(name))
        return true;
    if (symbol->flags & SYMBOL_WEAK || text_starts_with(name, "__"))
        return false;
    return linker_can_fold || (symbol->flags & SYMBOL_LOCAL && *name != '_');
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
struct folded_code folded_code_at(const struct symbol_table *table,
                                  const struct table_symbol *symbol, bool linker_can_fold) {
    struct folded_code folded = {0};
    struct symbol_run run = symbol_table_starting_with(table, symbol);
    if (run.count < 2 || !may_be_folded(symbol, linker_can_fold))
        return folded;
    AUTO_ARRAY struct buffer names = {0}, name = {0};
    for (size_t i = 0; i < run.count && i < MOST_COMPARED && folded.count < LENGTH(folded.names);
         i++) {
        const struct table_symbol *each = &run.items[i];
        if (each->end != symbol->end || !may_be_folded(each, linker_can_fold))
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
