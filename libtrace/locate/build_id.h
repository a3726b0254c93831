// Build IDs, in lower-case hex. perf keeps 20 bytes of one: it cuts a longer ID, and before 5.11
// it pads a shorter one with zeroes.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { RECORDED_ID_DIGITS = 40, MAX_ID_DIGITS = 128, MAX_SPELLINGS = 2 };

struct build_id {
    char hex[MAX_ID_DIGITS + 1];
};

struct spellings {
    struct build_id items[MAX_SPELLINGS];
    size_t count;
};

// The ID cut or padded to 20 bytes: equal for all the forms of one ID.
struct build_id build_id_key(const char *id);

bool build_id_matches(const char *recorded, const char *of_file);

// The names under which a file with that recorded ID may be filed, likeliest first. They are safe
// in a path or a URL: there are none for text that is no build ID.
struct spellings build_id_spellings(const char *recorded);

// "" if there are too many bytes.
struct build_id build_id_from_bytes(const void *bytes, size_t size);

// The GNU build ID in a file of bare notes, such as /sys/kernel/notes; "" if there is none.
struct build_id build_id_from_notes(const char *path);
