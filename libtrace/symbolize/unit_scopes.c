#include "libtrace/symbolize/unit_scopes.h"

#include <dwarf.h>

#include "libtrace/model/limits.h"
#include "libtrace/model/names.h"
#include "libtrace/symbolize/die_attributes.h"

struct walk {
    struct scopes *scopes;
    struct unit_queries queries;
    struct address_range code;
    uint64_t split_base;
    size_t homeless; // queries that are in no function yet
    bool exhaustive;
    struct die_names *names;
    struct interner *texts;
};

static uint32_t inherited_number(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(die_inherited(*die, name, &attribute), &number);
    return (uint32_t)number;
}

void scope_read(struct scope *scope, struct die_names *names, struct interner *texts) {
    if (scope->is_read)
        return;
    scope->is_read = true;
    scope->name = die_names_find(names, &scope->die, texts);
    if (!scope->outer) {
        scope->file = inherited_number(&scope->die, DW_AT_decl_file);
        scope->line = inherited_number(&scope->die, DW_AT_decl_line);
        return;
    }
    uint64_t line = 0;
    scope->file = UINT64_MAX;
    die_number(&scope->die, DW_AT_call_file, &scope->file);
    die_number(&scope->die, DW_AT_call_line, &line);
    scope->line = (uint32_t)line;
}

bool query_wants_function(const struct unit_query *query, const char *name) {
    if (!query->only_function)
        return true;
    AUTO_ARRAY struct buffer shortened = {0};
    name_add_short(&shortened, name ?: "");
    return shortened.count &&
           (strcmp(buffer_text(&shortened), query->only_function) == 0) != query->any_other;
}

static bool is_wanted(struct walk *walk, Dwarf_Die *function, const struct unit_query *query) {
    return !query->only_function ||
           query_wants_function(query, die_names_find(walk->names, function, walk->texts));
}

// Moves the queries in the entry's ranges from the outer scope into a new one, which it returns.
// 0 if there are none.
static uint32_t claim(struct walk *walk, Dwarf_Die *die, uint32_t outer) {
    uint32_t scope = 0;
    Dwarf_Addr base = 0, start, end;
    bool listed = walk->split_base && dwarf_hasattr(die, DW_AT_ranges);
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
        // libdw has not seen the skeleton, so a list that names no base of its own counts from 0.
        uint64_t shift = listed && !base ? walk->split_base : 0;
        if (!address_is_kept(walk->code, start + shift))
            continue;
        for (size_t i = unit_queries_from(walk->queries, start + shift);
             i < walk->queries.count && walk->queries.items[i].address < end + shift; i++) {
            struct unit_query *query = &walk->queries.items[i];
            if (query->scope != outer || (!outer && !is_wanted(walk, die, query)))
                continue;
            if (!scope) {
                scope = (uint32_t)walk->scopes->count;
                array_push(walk->scopes, (struct scope){.die = *die, .outer = outer});
            }
            query->scope = scope;
            walk->homeless -= !outer;
        }
    }
    return scope;
}

// Whether to look at the entry's children, and in which scope.
static bool enter(struct walk *walk, Dwarf_Die *die, uint32_t *scope) {
    switch (dwarf_tag(die)) {
    case DW_TAG_subprogram:
        *scope = claim(walk, die, 0);
        return *scope || walk->exhaustive;
    case DW_TAG_inlined_subroutine:
        *scope = *scope ? claim(walk, die, *scope) : 0;
        return *scope || walk->exhaustive;
    case DW_TAG_namespace:
    case DW_TAG_module:
    case DW_TAG_lexical_block:
    case DW_TAG_try_block:
    case DW_TAG_catch_block:
        return true;
    default:
        return walk->exhaustive;
    }
}

// Returns where the parent's next sibling would start, or NULL if that is not known. Clang writes
// no sibling links, so asking libdw would have it walk the children again, at every level.
static char *walk_children(struct walk *walk, Dwarf_Die *parent, uint32_t outer, unsigned depth) {
    Dwarf_Die die;
    if (depth >= MAX_INLINE_DEPTH || dwarf_child(parent, &die) != 0)
        return NULL;
    while (outer || walk->homeless) {
        uint32_t scope = outer;
        char *after =
            enter(walk, &die, &scope) ? walk_children(walk, &die, scope, depth + 1) : NULL;
        Dwarf_Die next = {.addr = after, .cu = die.cu};
        if (!outer && !walk->homeless)
            break;
        // An entry that libdw cannot read is the end of the list, or of the unit.
        if (!after || dwarf_tag(&next) == DW_TAG_invalid) {
            int status = dwarf_siblingof(&die, &next);
            if (status != 0)
                return status > 0 && next.addr ? (char *)next.addr + 1 : NULL;
        }
        die = next;
    }
    return NULL;
}

void unit_scopes_find(struct scopes *scopes, Dwarf_Die *unit, uint64_t split_base,
                      struct address_range code, struct unit_queries queries,
                      struct die_names *names, struct interner *texts) {
    struct walk walk = {scopes, queries, code, split_base, queries.count, false, names, texts};
    scopes->count = 0;
    array_at(scopes, 0);
    walk_children(&walk, unit, 0, 0);
    // Most of a unit is types. Only lambdas, nested functions and Rust's methods hide in there.
    walk.exhaustive = true;
    walk_children(&walk, unit, 0, 0);
}
