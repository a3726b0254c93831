// The instructions of chosen functions, each with its samples and its source line.
#pragma once

#include "libtrace/annotate/annotation_choice.h"
#include "libtrace/disassemble/code_reader.h"
#include "libtrace/disassemble/instructions.h"

struct listed_body {
    struct code_body code;
    struct location_facts facts; // of a location in it, but for the offset
    const char *name;            // "" if it has none
    const char *module_path;
    struct listed_instructions instructions; // none if there is `code.no_code`
    ARRAY(uint64_t) sampled;                 // addresses at which an instruction surely starts
};

struct listed_bodies {
    struct listed_body **items; // by module and address
    size_t count, capacity;
};

struct listing {
    struct listed_bodies bodies;
    ARRAY(struct listed_bodies) by_function;        // as they were chosen: where each was sampled
    ARRAY(struct listed_instruction *) by_location; // the one that was sampled there, or NULL

    const struct annotation *annotation;
    struct arena texts;
};

// It may download code, and adds locations to the trace. Python functions get no bodies.
void listing_init(struct listing *listing, const struct annotation *annotation,
                  const struct chosen_functions *chosen, struct pipeline *pipeline,
                  struct pool *pool, bool intel_syntax);
void listing_deinit(struct listing *listing);
