// The functions and inlined calls around a unit's sampled addresses, found in one walk.
#pragma once

#include <elfutils/libdw.h>

#include "libtrace/symbolize/die_names.h"
#include "libtrace/symbolize/unit_query.h"

struct scope {
    Dwarf_Die die;
    uint32_t outer; // the scope that this call was inlined into; 0 for a function

    // After scope_read.
    bool is_read;
    uint32_t line;    // of the call; for a function, of its declaration
    uint64_t file;    // likewise
    const char *name; // NULL if it cannot be read
};

// Does nothing the second time. `names` and `texts` are as for die_names_find.
void scope_read(struct scope *scope, struct die_names *names, struct interner *texts);

// Whether a function of this name, which may be NULL, is one that the query asks for.
bool query_wants_function(const struct unit_query *query, const char *name);

struct scopes {
    struct scope *items; // item 0 is blank
    size_t count, capacity;
};

// Sets the `scope` of each query that is in a function. `split_base` is, for a unit in a .dwo file,
// the address that its skeleton starts at; else 0. `names` and `texts` are as for die_names_find.
void unit_scopes_find(struct scopes *scopes, Dwarf_Die *unit, uint64_t split_base,
                      struct address_range code, struct unit_queries queries,
                      struct die_names *names, struct interner *texts);
