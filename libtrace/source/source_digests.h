// The MD5 of each source file, which a DWARF 5 line table may hold and libdw does not give.
#pragma once

#include "libtrace/base/interner.h"
#include "libtrace/locate/binary.h"

enum { DIGEST_SIZE = 16 };

// Zeroed, it has none.
struct source_digests {
    struct interner paths;
    struct interner pairs; // each the number of a path, and then a digest of it
};

// Reads the header of every line table in the binary's debug file.
void source_digests_load(struct source_digests *digests, const struct binary *binary);
void source_digests_deinit(struct source_digests *digests);

enum digest_verdict { DIGEST_UNKNOWN, DIGEST_EQUAL, DIGEST_DIFFERENT };

// `path` is as a frame has it.
enum digest_verdict source_digests_check(const struct source_digests *digests, const char *path,
                                         const void *content, size_t size);
