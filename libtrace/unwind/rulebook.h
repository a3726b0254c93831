// Works out the rule for each location, once, from the best source that covers it.
#pragma once

#include "libtrace/symbolize/jit.h"
#include "libtrace/unwind/cfi.h"

struct rulebook {
    struct trace *trace;
    struct finder *finder;
    struct symbolizer *symbolizer;
    struct jit_names *jit_names;
    const struct abi *abi;

    // Zeroed at first.
    ARRAY(const struct rule *) by_location;
    struct interner rules; // most locations share a few, which keeps them in the CPU's cache
    struct cfi_tables cfi;
};

void rulebook_deinit(struct rulebook *book);

// Forgets what it concluded from missing files.
void rulebook_reconsider(struct rulebook *book);

const struct rule *rulebook_add(struct rulebook *book, location_id location);

// The book owns the rule.
static inline const struct rule *rulebook_rule(struct rulebook *book, location_id location) {
    if (location < book->by_location.count && book->by_location.items[location])
        return book->by_location.items[location];
    return rulebook_add(book, location);
}
