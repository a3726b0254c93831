// The forms in which trace-annotate writes the chosen functions.
#pragma once

#include <stdio.h>

#include "libtrace/disassemble/listing.h"
#include "libtrace/source/source_search.h"

struct annotated {
    const struct annotation *annotation;
    const struct chosen_functions *chosen;
    struct source_search *sources;
    const struct listing *listing; // NULL for text without instructions, and for quickfix
    unsigned context;              // lines or instructions around those with samples
    bool whole_bodies;             // no instruction of a chosen function is left out
    bool all_bodies;               // nor any of the places where it was sampled
    bool no_inline;                // an instruction's line is that of its outermost frame
    bool colour;
};

void annotated_write_text(const struct annotated *annotated, FILE *out);
void annotated_write_json(const struct annotated *annotated, FILE *out);
void annotated_write_quickfix(const struct annotated *annotated, FILE *out);
void annotated_write_html(const struct annotated *annotated, FILE *out);
