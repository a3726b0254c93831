// Finds the files of modules, on disk and on debuginfod servers, and writes every attempt and its
// outcome into the module. For the trace's own thread.
#pragma once

#include "libtrace/base/listener.h"
#include "libtrace/base/text.h"
#include "libtrace/cache/cache.h"
#include "libtrace/locate/binary.h"
#include "libtrace/model/trace.h"

struct search_options {
    struct text_list symbol_paths; // --symbol-path, then TRACE_SYMBOL_PATH
    struct text_list servers;      // --debuginfod, or else DEBUGINFOD_URLS
    const char *sysroot, *kallsyms, *vmlinux;
    bool no_default_paths, offline;
    struct cache cache;
    struct listener listener;
};

// The options outlive the finder. NULL with an error if an option names something unusable.
struct finder *finder_create(struct trace *trace, const struct search_options *options,
                             struct error *error);
void finder_destroy(struct finder *finder);

const struct search_options *finder_options(const struct finder *finder);

// Searches the disk the first time it is asked for a module, and never the network. The finder
// owns the result, which is never NULL. Only for a module that module_has_files accepts.
const struct binary *finder_find(struct finder *finder, module_id module);

// What a module is wanted for, which decides what is worth a download.
enum need { NEED_CODE = 1, NEED_SYMBOLS = 2, NEED_LINES = 4 };

// Downloads what the modules lack, in the order given and several at a time. No server is asked
// twice for one file. Returns whether finder_find now has more for any of them.
bool finder_fetch(struct finder *finder, const module_id *modules, size_t count, unsigned needs);

// The local path of a source file of the module, from a server or the cache; else NULL. `path` is
// absolute, as the debug info has it. The finder owns the result.
const char *finder_fetch_source(struct finder *finder, module_id module, const char *path);
