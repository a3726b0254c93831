// The records in one perf data section, in the order they were written, decompressed.
#pragma once

#include <zstd.h>

#include "libtrace/read/input.h"

struct perf_record {
    uint32_t type;
    uint16_t misc;
    struct cursor body;
    bool stays; // its bytes are valid for as long as the input; else until the next record
};

struct perf_records {
    struct input *input;
    uint64_t end; // of the section in the input; UINT64_MAX if it runs to the input's end

    // One zstd stream runs through all compressed records, and a record may span two of them.
    ZSTD_DCtx *decompressor;
    ZSTD_inBuffer compressed;
    size_t inflated_total; // from the compressed record at hand
    bool more_to_inflate;
    struct buffer inflated;
    size_t inflated_start;
};

enum perf_next { NEXT_RECORD, NEXT_PAUSE, NEXT_END, NEXT_DAMAGE };

// The section starts at the input's position.
void perf_records_init(struct perf_records *records, struct input *input, uint64_t end);
void perf_records_deinit(struct perf_records *records);

enum perf_next perf_records_next(struct perf_records *records, struct perf_record *record,
                                 struct error *error);
