// Where a process's perf map, jitdump and trace-python log may be, best first.
#pragma once

#include "libtrace/jit/jit_files.h"
#include "libtrace/locate/finder.h"

enum jit_origin {
    JIT_FROM_BUNDLE, // filed under this very process
    JIT_FROM_USER,   // in a directory that the user chose
    JIT_FROM_BESIDE, // in the recording's own directory
    JIT_FROM_TMP,    // among the leavings of every process of this machine
};

struct jit_place {
    char *path;
    enum jit_origin origin;
};

// Zeroed, it is empty.
struct jit_places {
    struct jit_place *items;
    size_t count, capacity;
};

void jit_places_deinit(struct jit_places *places);

// Adds the paths that the file would have, under each pid that the process is known by.
void jit_places_of_file(const struct trace *trace, const struct search_options *options,
                        module_id module, enum jit_format format, struct jit_places *places);

// Adds the path that a log would have, going by a map whose pid may be another than the recorded
// one.
void jit_places_of_log_beside(const struct jit_file *map, struct jit_places *places);

// Adds the directories in which to look for a map under some other pid.
void jit_places_of_maps(const struct trace *trace, const struct search_options *options,
                        module_id module, struct jit_places *directories);

// The path where the process wrote it, as far as the recording tells; NULL if it wrote no such
// file. The caller frees what these two return.
char *jit_target_path(const struct trace *trace, module_id module, enum jit_format format);

// jit/KEY/ and the name of the file, where KEY tells apart processes that share a pid.
char *jit_bundle_path(const struct trace *trace, module_id module, enum jit_format format);
