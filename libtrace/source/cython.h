// Gives the frames of Cython's functions their own names and lines, from the generated C files.
// For the trace's own thread.
#pragma once

#include "libtrace/source/source_search.h"

struct cython_use {
    module_id module;
    const struct source_file *source;
};

struct cython {
    ARRAY(struct cython_use) uses; // the C files that were found, each once

    struct trace *trace;
    struct source_search search;
    struct map readings; // by source file
    ARRAY(struct cython_reading *) owned;
};

void cython_init(struct cython *cython, struct trace *trace, struct finder *finder);
void cython_deinit(struct cython *cython);

// The locations have just been symbolized. Any that is not Cython's stays as it is.
void cython_translate(struct cython *cython, const location_id *locations, size_t count);
