// The names of the functions in one libdw handle, each worked out once. A zeroed one is empty.
#pragma once

#include <elfutils/libdw.h>

#include "libtrace/base/interner.h"
#include "libtrace/base/map.h"

struct die_names {
    struct map name_by_die, children_by_die;
    ARRAY(void *) children; // of each parent that was searched
};

void die_names_deinit(struct die_names *names);

// The mangled name of a function or an inlined call; without one, the name with the namespaces and
// classes around it. It is kept in `texts`. NULL if the entries that hold it cannot be read.
const char *die_names_find(struct die_names *names, Dwarf_Die *die, struct interner *texts);
