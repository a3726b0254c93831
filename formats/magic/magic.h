// How the binary formats start. Any of them may follow another in one input, as cat joins files.
#pragma once

#include "libtrace/base/cursor.h"

#define PERF_MAGIC "PERFILE2"

// A zstd skippable frame of 12 bytes: our name, and then the version as 32 bits.
static const char STREAM_MAGIC[16] = {0x5b, 0x2a, 0x4d, 0x18, 12,  0,   0,   0,
                                      't',  'r',  'a',  'c',  'e', 's', 'y', 'm'};

enum { MAGIC_SIZE = 8 }; // enough to tell them apart, and from any record

static inline bool starts_with_magic(struct cursor bytes, const char *magic) {
    return bytes.left >= MAGIC_SIZE && memcmp(bytes.at, magic, MAGIC_SIZE) == 0;
}
