// Programs such as Node and MySQL copy their own code to anonymous huge pages at the same address.
// It is still the file's code. perf records no munmap, so this has to be told from a JIT that was
// given the place of an unloaded library.
#pragma once

#include "libtrace/replay/space.h"

// Of one process. Zeroed, it is empty.
struct moved_text {
    module_id program;      // the first file that it mapped, which is never unloaded
    struct space displaced; // code of libraries under huge pages that are still being filled
};

void moved_text_deinit(struct moved_text *moved);
struct moved_text moved_text_copy(const struct moved_text *moved);

// For anonymous memory that is about to be mapped over `code`. Returns true with the mapping that
// the range is to have if it holds a file's code.
bool moved_text_find(struct moved_text *moved, const struct space *code, struct mapping anonymous,
                     bool is_writable, struct mapping *file);

// For a file that is about to be mapped. In a process that perf attached to, code that was moved
// earlier is a hole between two pieces of its file. Returns the mapping, widened over such a hole.
struct mapping moved_text_widen(struct moved_text *moved, const struct space *code,
                                struct mapping file);
