// Holds samples in a temporary file, for a tool that must see the last before it writes the first.
#pragma once

#include <stdio.h>

#include "libtrace/base/buffer.h"
#include "libtrace/base/error.h"
#include "libtrace/model/sample.h"
#include "libtrace/model/snapshot.h"

struct spool {
    FILE *file;
    struct suspended_unwind suspended;
    struct buffer stack, payload;
    ARRAY(struct mapping) mappings;
};

bool spool_init(struct spool *spool, struct error *error);

// False if anything could not be written or read back.
bool spool_deinit(struct spool *spool, struct error *error);

// `suspended` may be NULL.
void spool_add(struct spool *spool, const struct sample *sample,
               const struct suspended_unwind *suspended);

// Turns from adding to reading.
void spool_rewind(struct spool *spool);

// False at the end. `suspended` and the payload are valid until the next call.
bool spool_next(struct spool *spool, struct sample *sample,
                const struct suspended_unwind **suspended);
