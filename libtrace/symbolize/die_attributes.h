// The attributes of a DWARF entry, as plain values.
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <stdbool.h>
#include <stdint.h>

// Far beyond real programs. It ends the loops in damaged ones.
enum { MAX_DIE_LINKS = 16 };

// Moves to the entry that an attribute refers to. Older libdw looks for a DW_FORM_ref_sup4 in the
// wrong file, so that is passed off as the GNU form that it was made from.
static inline bool die_follow(Dwarf_Die *die, unsigned link) {
    Dwarf_Attribute attribute;
    Dwarf_Die target;
    if (!dwarf_attr(die, link, &attribute))
        return false;
    if (attribute.form == DW_FORM_ref_sup4)
        attribute.form = DW_FORM_GNU_ref_alt;
    if (!dwarf_formref_die(&attribute, &target))
        return false;
    *die = target;
    return true;
}

// From the entry or from those that it completes. NULL if none has it.
static inline Dwarf_Attribute *die_inherited(Dwarf_Die die, unsigned name, Dwarf_Attribute *found) {
    for (int i = 0; i < MAX_DIE_LINKS; i++) {
        if (dwarf_attr(&die, name, found))
            return found;
        if (!die_follow(&die, DW_AT_abstract_origin) && !die_follow(&die, DW_AT_specification))
            break;
    }
    return NULL;
}

// The same as text. NULL if it is absent, empty or unreadable.
static inline const char *die_text(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    const char *text = dwarf_formstring(die_inherited(*die, name, &attribute));
    return text && *text ? text : NULL;
}

// False, with `value` as it was, if the entry has no such number.
static inline bool die_number(Dwarf_Die *die, unsigned name, uint64_t *value) {
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    if (dwarf_formudata(dwarf_attr(die, name, &attribute), &number) != 0)
        return false;
    *value = number;
    return true;
}
