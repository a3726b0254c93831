// The outer layer of trace streams being read: headers, and checked blocks of records.
#pragma once

#include <zstd.h>

#include "libtrace/read/input.h"

struct block_reader {
    struct input *input;
    ZSTD_DCtx *decompressor;
    struct buffer records;
};

enum block_kind { BLOCK_HEADER, BLOCK_RECORDS, BLOCK_END_OF_INPUT, BLOCK_DAMAGE };

void block_reader_init(struct block_reader *reader, struct input *input);
void block_reader_deinit(struct block_reader *reader);

// Whether a stream starts here, or the stump of a header with a stream after it.
bool block_reader_recognizes(struct input *input);

// For BLOCK_RECORDS the records are in reader->records. After BLOCK_DAMAGE comes a header or the
// end.
enum block_kind block_reader_next(struct block_reader *reader, struct error *error);

// Gives up on the stream at hand, and moves to the next one that `cat` may have put after it.
void block_reader_skip_stream(struct block_reader *reader);

// As input_awaits, for the next header or block.
bool block_reader_awaits(struct block_reader *reader);
