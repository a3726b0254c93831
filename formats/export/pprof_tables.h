// The tables that the samples of a pprof profile refer to: strings, functions, locations and
// mappings. Entries are numbered as they are first asked for, never by the trace's own numbers.
#pragma once

#include "libtrace/analyze/view.h"

// Zeroed but for `view`, it is ready.
struct pprof_tables {
    const struct view *view;
    struct interner strings, functions;
    ARRAY(uint32_t) location_numbers; // by location
    uint32_t location_count;
    ARRAY(uint32_t) mapping_numbers; // by module
    ARRAY(struct pprof_mapping) mappings;
    struct buffer locations; // as fields of the profile
    struct buffer name, printable, message, part;
};

void pprof_tables_deinit(struct pprof_tables *tables);

uint32_t pprof_string(struct pprof_tables *tables, const char *text);

// pprof takes the first mapping for the program.
uint32_t pprof_mapping(struct pprof_tables *tables, module_id module);

// Location 0 is an "[unknown]" for samples without frames.
uint32_t pprof_location(struct pprof_tables *tables, location_id location);

// Adds all of the tables as fields of a profile. Nothing may be asked for afterwards.
void pprof_tables_add_to(struct pprof_tables *tables, struct buffer *profile);
