// A process in a pid namespace names its map after a pid that perf does not record. This finds such
// a map by its addresses and its age.
#pragma once

#include "libtrace/jit/jit_places.h"

struct jit_file_list {
    const struct jit_file **items;
    size_t count, capacity;
};

struct jit_guess_context {
    const struct trace *trace;
    const struct search_options *options;
    struct jit_files *files;
    const struct map *recorded_pids;    // has map_key(recording, pid) for each JIT process
    const struct jit_file_list *others; // maps that are known to be other processes'
};

// One process's guess so far. Zeroed, it has not begun.
struct jit_guess {
    struct jit_file_list matches; // the maps that fit the earliest region that any fits
    size_t regions_checked;
};

void jit_guess_deinit(struct jit_guess *guess);

// Goes on with the regions that are new. Returns the one map that fits; NULL for none or several.
const struct jit_file *jit_guess_map(const struct jit_guess_context *context, module_id module,
                                     struct jit_guess *guess);

// Both are false where the recording cannot tell.
bool jit_written_after_start(struct file_stamp stamp, const struct jit_process *process,
                             const struct recording *recording);
bool jit_written_before_start(struct file_stamp stamp, const struct jit_process *process,
                              const struct recording *recording);
