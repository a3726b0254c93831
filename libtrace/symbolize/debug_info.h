// Functions, inlined calls and lines from a binary's DWARF. Only sampled units are read.
// One thread at a time may use it; it spreads its work over the pool.
#pragma once

#include "libtrace/base/pool.h"
#include "libtrace/locate/finder.h"
#include "libtrace/symbolize/source_frame.h"

// Texts last as long as the debug_info, and `frames` until the next look-up.
struct debug_answer {
    const struct source_frame *frames; // innermost first
    size_t count;
    enum reason no_lines;      // why frames or lines are missing
    const char *split_place;   // with REASON_DWO_MISSING, the file that was wanted
    enum reason split_outcome; // and what was there
};

struct debug_query {
    uint64_t address; // a linker address; for a .ko file, as module_layout.h has it
    // If several functions were folded there, the short name of the one whose lines are wanted. The
    // answer is REASON_CODE_FOLDED if DWARF has only the others.
    const char *only_function;
    bool any_other; // turns that around: any function but that one is wanted
    struct debug_answer answer;
};

// Reads nothing yet. The binary has a debug file. The options and the path are for finding split
// DWARF, and outlive the result.
struct debug_info *debug_info_create(const struct binary *binary,
                                     const struct search_options *options,
                                     const char *recorded_path, struct pool *pool);
void debug_info_destroy(struct debug_info *debug);

// Starts to inflate and index in the background.
void debug_info_prefetch(struct debug_info *debug);

void debug_info_look_up(struct debug_info *debug, struct debug_query *queries, size_t count);
