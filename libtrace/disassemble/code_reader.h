// Where the machine code around a location is, and what the places that it refers to are called.
// For the trace's own thread.
#pragma once

#include "libtrace/pipeline/pipeline.h"
#include "libtrace/symbolize/name_store.h"

// Set `pipeline` and the first three members of `addresses`, and zero the rest.
struct code_reader {
    struct pipeline *pipeline;
    struct name_store addresses;
    ARRAY(struct code_slots) slots; // by module
};

// A symbol, a function in .eh_frame or a body of generated code; failing those, one instruction.
struct code_body {
    struct address_range extent; // linker addresses, or those in the process for generated code
    uint64_t bias;               // an address less the offset of its location
    struct cursor code;          // from extent.start; empty if there is `no_code`
    const char *no_code;         // why, as a phrase
    const char *symbol;          // "" if it has none
    enum architecture architecture;
    bool is_whole;       // its extent is known
    bool is_unrelocated; // calls to other symbols have no target yet
};

void code_reader_deinit(struct code_reader *reader);

// False if the location has no address in any code.
bool code_reader_body(struct code_reader *reader, location_id location, struct code_body *body);

// Adds a symbol's short name, with ".cold" if it is that part of a function.
void code_add_symbol_name(struct buffer *out, const char *symbol);

// These add "name" or "name+0x1c", or nothing: for an address in the module's code, and for the
// function whose address the dynamic linker puts in a slot.
void code_reader_add_name(struct code_reader *reader, module_id module, uint64_t address,
                          struct buffer *out);
void code_reader_add_slot_name(struct code_reader *reader, module_id module, uint64_t slot,
                               struct buffer *out);
