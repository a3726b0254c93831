// What the samples of a pprof profile refer to: strings, mappings, functions and locations. Each is
// added to the trace when it is first used.
#pragma once

#include "formats/pprof/mapped.h"
#include "formats/pprof/wire.h"

// Set the first two, and zero the rest.
struct profile_tables {
    struct trace *trace;
    recording_id recording;
    bool is_malformed; // something was referred to that is not there

    ARRAY(struct profile_string {
        struct cursor bytes;
        string_id id;
        struct frame frame; // if it has been taken for a function's name
    }) strings;
    ARRAY(struct profile_entry {
        struct cursor message;
        bool is_read;
        union {
            struct profile_mapping mapping;
            struct frame frame;
            struct profile_location location;
        };
    }) entries;
    struct map mappings, functions, locations; // from an id to 1 + the index of its entry
    ARRAY(struct frame) frames;
};

void profile_tables_deinit(struct profile_tables *tables);

// Takes any field of the profile, which outlives the tables.
void profile_tables_add(struct profile_tables *tables, const struct wire_field *field);

string_id profile_tables_string(struct profile_tables *tables, uint64_t index);
struct profile_location profile_tables_location(struct profile_tables *tables, uint64_t id);
