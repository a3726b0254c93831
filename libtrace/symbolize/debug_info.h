// Functions, inlined calls and lines from a binary's DWARF. Only sampled units are read.
// One thread at a time may use it; it spreads its work over the pool.
#pragma once

#include "libtrace/base/pool.h"
#include "libtrace/locate/finder.h"

struct source_frame {
    const char *function; // mangled if DWARF has that. NULL, in the outermost only, if unknown
    const char *file;     // "" if unknown
    uint32_t line;
};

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
