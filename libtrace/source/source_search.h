// Finds the source files that frames name, and tells whether they are those that were compiled.
// For the trace's own thread.
//
// It tries the maps, the directories, each bundle on the symbol path, the sysroot, the recorded
// path and debuginfod. It takes the first file that nothing speaks against, or else the first.
#pragma once

#include "libtrace/locate/finder.h"
#include "libtrace/source/source_text.h"

struct source_options {
    struct text_list directories; // --source-path
    struct text_list maps;        // --source-map: each is OLD=NEW
    bool is_local;                // no server is asked
};

enum source_doubt {
    SOURCE_TRUSTED,
    SOURCE_NEWER,   // there is no MD5, and it was modified after the binary was made or run
    SOURCE_CHANGED, // its MD5 is not that in the debug info
};

struct source_file {
    const char *path; // as recorded
    char *found;      // where it is here; NULL if it was not found
    bool has_moved;   // a map or a directory led to it
    struct source_text text;
    enum source_doubt doubt;
    ARRAY(char *) places; // where it was not, each with the cause unless that is absence
};

struct source_search {
    struct source_files {
        struct source_file **items; // in the order they were first asked for
        size_t count, capacity;
    } files;

    const struct trace *trace;
    struct finder *finder;
    const struct source_options *options;
    struct interner keys;
    ARRAY(struct module_digests) digests;
};

// False if a map or a directory is malformed.
bool source_options_check(const struct source_options *options, struct error *error);

// The options outlive the search.
void source_search_init(struct source_search *search, const struct trace *trace,
                        struct finder *finder, const struct source_options *options);
void source_search_deinit(struct source_search *search);

// Searches the first time it is asked for a file of a module, which may be 0. Never NULL.
const struct source_file *source_search_find(struct source_search *search, module_id module,
                                             const char *path);

// Where the file belongs in a bundle, relative to its directory and never outside it:
// ".build-id/ab/cdef.sources/PATH", or under the stem of a module without a build ID.
// The caller frees it.
char *source_bundle_path(const struct trace *trace, module_id module, const char *path);

// What is wrong with a file, to follow its name in a sentence; "" if nothing is.
const char *source_doubt_text(enum source_doubt doubt);
