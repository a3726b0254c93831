// Steps through all the entries of a unit, and stops at those that have code. libdw takes ten times
// as long for an entry, and most of them are types.
#pragma once

#include "libtrace/base/array.h"
#include "libtrace/locate/debug_sections.h"

// Zeroed, it is ready for die_scanner_start.
struct die_scanner {
    Dwarf_Die die; // the entry that it has stopped at: a function or an inlined call with addresses
    unsigned depth; // of that, from 1 for the unit's children
    bool is_function;
    unsigned shallowest; // the least depth of any entry since the last stop, this one included
    bool
        is_in_plain_scope; // it lies only in namespaces and blocks, and not in a type or a function
    bool has_failed;

    struct cursor rest;
    unsigned next_depth, plain_depth;
    ARRAY(struct abbreviation) abbreviations; // by code
    ARRAY(struct skip) skips;
};

void die_scanner_deinit(struct die_scanner *scanner);

void die_scanner_start(struct die_scanner *scanner, const struct debug_sections *sections,
                       Dwarf_Die *unit);

// False at the unit's end, and on anything that it does not understand, which sets `has_failed`.
bool die_scanner_next(struct die_scanner *scanner);
