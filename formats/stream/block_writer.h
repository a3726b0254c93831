// The outer layer of a trace stream being written: its header, and blocks of records that are
// compressed on the pool and written in order.
#pragma once

#include <stdio.h>

#include "libtrace/base/buffer.h"
#include "libtrace/base/pool.h"

// Writes the header at once, so that even a run that is killed leaves a stream that shows a cut.
// A failure to write shows in ferror(out).
struct block_writer *block_writer_create(FILE *out, struct pool *pool);

// Writes what is left.
void block_writer_finish(struct block_writer *writer);

void block_writer_add_record(struct block_writer *writer, unsigned tag, const void *body,
                             size_t size);

// Writes all the records so far, ending a block early if need be.
void block_writer_flush(struct block_writer *writer);
