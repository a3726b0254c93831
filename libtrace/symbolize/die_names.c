#include "libtrace/symbolize/die_names.h"

#include <inttypes.h>

#include "libtrace/base/text.h"
#include "libtrace/model/names.h"
#include "libtrace/symbolize/die_attributes.h"

// Far beyond real programs. It ends the loops in damaged ones.
enum { MAX_NESTING = 64 };

void die_names_deinit(struct die_names *names) {
    map_deinit(&names->name_by_die);
    map_deinit(&names->children_by_die);
    array_deinit(&names->children);
}

// The declaration is what stands inside its class or namespace.
static Dwarf_Die declaration_of(Dwarf_Die die) {
    for (int i = 0; i < MAX_DIE_LINKS; i++)
        if (!die_follow(&die, DW_AT_abstract_origin) && !die_follow(&die, DW_AT_specification) &&
            !die_follow(&die, DW_AT_signature))
            break;
    return die;
}

// In C a linkage name is an assembler label, such as glibc's __GI_memcpy.
static const char *mangled_name(Dwarf_Die *die) {
    const char *name = die_text(die, DW_AT_linkage_name);
    if (!name)
        name = die_text(die, DW_AT_MIPS_linkage_name);
    return name && (text_starts_with(name, "_Z") || text_starts_with(name, "_R")) ? name : NULL;
}

// Steps from an entry to the child that is, or holds, the target.
static bool descend(struct die_names *names, Dwarf_Die *die, const Dwarf_Die *target) {
    uint64_t *list = map_at(&names->children_by_die, (uintptr_t)die->addr);
    if (!*list) {
        size_t first = names->children.count;
        Dwarf_Die child;
        for (int end = dwarf_child(die, &child); !end; end = dwarf_siblingof(&child, &child))
            array_push(&names->children, child.addr);
        *list = map_key((uint32_t)first + 1, (uint32_t)(names->children.count - first));
    }
    size_t first = (*list >> 32) - 1, low = first;
    for (size_t high = first + (uint32_t)*list; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (names->children.items[middle] <= target->addr)
            low = middle + 1;
        else
            high = middle;
    }
    if (low > first)
        *die = (Dwarf_Die){.addr = names->children.items[low - 1], .cu = die->cu};
    return low > first;
}

// The namespace, class or function that the entry is declared in. DWARF has no link to it.
static bool find_owner(struct die_names *names, Dwarf_Die *die, Dwarf_Die *owner) {
    Dwarf_Die at;
    bool found = false;
    if (!dwarf_diecu(die, &at, NULL, NULL))
        return false;
    while (descend(names, &at, die) && at.addr != die->addr) {
        int tag = dwarf_tag(&at);
        if (tag == DW_TAG_namespace || tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
            tag == DW_TAG_union_type || tag == DW_TAG_subprogram) {
            *owner = at;
            found = true;
        }
    }
    return found;
}

static bool is_c(Dwarf_Die *die) {
    Dwarf_Die unit;
    int language = dwarf_srclang(dwarf_diecu(die, &unit, NULL, NULL));
    return language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
           language == DW_LANG_C11;
}

// DWARF lacks the number by which the demangler tells a function's lambdas apart.
static char *name_by_place(Dwarf_Die *type, const char *member) {
    const char *kind = text_starts_with(member, "operator()") ? "lambda" : "unnamed type";
    uint64_t line = 0, column = 0;
    if (!die_number(type, DW_AT_decl_line, &line))
        return allocate_format("{%s}", kind);
    if (!die_number(type, DW_AT_decl_column, &column))
        return allocate_format("{%s at %" PRIu64 "}", kind, line);
    return allocate_format("{%s at %" PRIu64 ":%" PRIu64 "}", kind, line, column);
}

static void add_qualified(struct die_names *names, Dwarf_Die die, const char *member,
                          unsigned nesting, struct buffer *out) {
    const char *mangled = dwarf_tag(&die) == DW_TAG_subprogram ? mangled_name(&die) : NULL;
    if (mangled) {
        name_add_short(out, mangled);
        return;
    }
    Dwarf_Die declaration = declaration_of(die), owner;
    const char *name = die_text(&die, DW_AT_name);
    if (!name)
        name = die_text(&declaration, DW_AT_name);
    if (!name && dwarf_tag(&die) == DW_TAG_namespace)
        name = "(anonymous namespace)";
    AUTO_FREE char *made_up = name ? NULL : name_by_place(&declaration, member);
    name = name ?: made_up;
    if (nesting < MAX_NESTING && !is_c(&declaration) && find_owner(names, &declaration, &owner)) {
        add_qualified(names, owner, name, nesting + 1, out);
        buffer_add_text(out, "::");
    }
    buffer_add_text(out, name);
}

const char *die_names_find(struct die_names *names, Dwarf_Die *die, struct interner *texts) {
    Dwarf_Die function = *die;
    if (dwarf_tag(die) == DW_TAG_inlined_subroutine)
        die_follow(&function, DW_AT_abstract_origin);
    uint32_t id = (uint32_t)map_get(&names->name_by_die, (uintptr_t)function.addr);
    if (!id) {
        AUTO_ARRAY struct buffer name = {0};
        const char *mangled = mangled_name(&function);
        if (mangled)
            buffer_add_text(&name, mangled);
        else if (die_text(&function, DW_AT_name))
            add_qualified(names, function, "", 0, &name);
        else
            return NULL;
        id = interner_add(texts, name.items, name.count);
        *map_at(&names->name_by_die, (uintptr_t)function.addr) = id;
    }
    return interner_bytes(texts, id);
}
