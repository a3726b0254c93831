// Works out the rule for each location, once, from the best source that covers it.
#pragma once

#include "libtrace/jit/jit.h"
#include "libtrace/unwind/cfi.h"
#include "libtrace/unwind/prologue.h"

// Whether a guess may say that a location is a caller.
enum landing { LANDING_UNASKED, LANDING_GOOD, LANDING_BAD, LANDING_FILE_MISSING };

// The rules of one architecture.
struct rulebook {
    struct trace *trace;
    struct finder *finder;
    struct symbolizer *symbolizer;
    struct jit_names *jit_names;
    const struct abi *abi;

    // The rest starts zeroed. These three are what may be tried where nothing is known.
    const struct rule *frame_pointer, *signal_frame, *python_trampoline;
    ARRAY(const struct rule *) by_location;
    ARRAY(uint8_t) landings; // by location
    struct interner rules;   // most locations share a few, which keeps them in the CPU's cache
    struct cfi_tables cfi;
    struct prologues prologues;
};

// Takes a book with its first five fields set.
void rulebook_init(struct rulebook *book);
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

enum landing rulebook_landing(struct rulebook *book, location_id location);

// Whether the location is in a Python interpreter, or in what trace-python loads into one.
bool rulebook_is_in_python(const struct rulebook *book, location_id location);
