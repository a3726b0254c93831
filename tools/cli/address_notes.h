// Says on standard error why addresses have no name or no line, once for each module.
#pragma once

#include "libtrace/pipeline/addresses.h"

// Set `addresses`, and zero the rest.
struct address_notes {
    struct addresses *addresses;
    ARRAY(struct module_note {
        unsigned said; // how grave that was
        unsigned due;
        enum reason reason; // 0 for a function that is not there
    }) modules;
    ARRAY(module_id) due;
};

void address_notes_deinit(struct address_notes *notes);

// Takes a location that has its finding, or 0 for a function that was not found in the module.
void address_notes_add(struct address_notes *notes, module_id module, location_id id);

// Says the gravest that each module has had, unless as much was said before.
void address_notes_say(struct address_notes *notes);
