// The attributes of a DWARF entry, as plain values.
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <stdbool.h>
#include <stdint.h>

// From the entry or from those that it completes. NULL if it is absent, empty or unreadable.
static inline const char *die_text(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    const char *text = dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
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
