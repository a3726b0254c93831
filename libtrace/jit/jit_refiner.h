// Gives samples the locations that only they can settle: see jit_names_refine in jit.h.
#pragma once

#include "libtrace/jit/jit_search.h"
#include "libtrace/symbolize/symbolizer.h"

struct jit_refiner *jit_refiner_create(struct trace *trace, struct jit_search *search,
                                       struct symbolizer *symbolizer);
void jit_refiner_destroy(struct jit_refiner *refiner);

void jit_refiner_run(struct jit_refiner *refiner, struct sample *sample);
