// All that a unit's DWARF can say of any address, in a form for the cache: its functions and
// inlined calls with their names, and its line table.
//
// A digest is: 1 if the unit's directory is in a missing dwz file, else 0; its line table, as
// line_table_save writes it; the size of its texts, and those; and its functions. Each function or
// call is: the number of its ranges, and each one's start (less that of its function, for a call)
// and size; in 32 bits the size of the rest; 1 + the offset of its name, or 0; the file and the
// line of its declaration or its call; and the calls that were inlined into it. Other numbers are
// varints.
#pragma once

#include "libtrace/symbolize/die_scanner.h"
#include "libtrace/symbolize/line_table.h"
#include "libtrace/symbolize/unit_scopes.h"

// Zeroed, it is ready. For one thread.
struct digester {
    struct die_scanner scanner;
    struct buffer texts, functions, late_functions, ranges;
    struct map text_offsets;
    ARRAY(struct open_scope) open;
    ARRAY(struct buffer) nested;
};

void digester_deinit(struct digester *digester);

// Adds the texts and the functions to `out`. False if the unit's entries cannot all be read.
// `names` and `texts` are as for die_names_find.
bool digester_add_scopes(struct digester *digester, const struct debug_sections *sections,
                         Dwarf_Die *unit, struct address_range code, struct die_names *names,
                         struct interner *texts, struct buffer *out);

// As unit_scopes_find, from what digester_add_scopes wrote. The scopes have no entries, and are
// read already. False if it is malformed.
bool digest_find_scopes(struct scopes *scopes, struct cursor digest, struct unit_queries queries);
