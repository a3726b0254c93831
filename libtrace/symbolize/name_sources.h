// What each module's names come from: its binary's tables, which modules with one build ID share,
// and a kernel listing. They load on the pool. For the trace's own thread.
#pragma once

#include "libtrace/base/pool.h"
#include "libtrace/symbolize/debug_info.h"
#include "libtrace/symbolize/elf_symbols.h"

struct binary_tables {
    const struct binary *binary;
    struct debug_info *debug; // NULL if there is no debug file
    uint32_t number;          // they count from 0

    // For this module's own use.
    struct task loading;
    struct elf_symbols symbols;
    bool is_vdso, prefetched, loaded;
};

struct module_source {
    const struct module *module;
    struct binary_tables *tables;
    struct kernel_listing *listing; // NULL if there is none
    struct anchor {
        enum { ANCHOR_UNSOUGHT, ANCHOR_FOUND, ANCHOR_MISSING } state;
        uint64_t address;
    } in_file, in_listing;
};

struct name_sources {
    struct trace *trace;
    struct finder *finder;
    struct pool *pool;
    ARRAY(struct module_source) modules; // by module_id
    ARRAY(struct binary_tables *) tables;
    ARRAY(struct kernel_listing *) listings;
    struct map tables_by_binary;
};

void name_sources_deinit(struct name_sources *sources);

// With the files that the finder has now. Valid until the next call.
struct module_source *name_sources_of(struct name_sources *sources, module_id module);

// Starts to load the symbols, and nothing that they make needless.
void name_sources_prefetch(struct name_sources *sources, struct module_source *source);

// The linker address in the binary's files of an offset in the module.
bool name_sources_address(struct name_sources *sources, struct module_source *source,
                          uint64_t offset, uint64_t *address);

// These two wait for what they need.
const struct elf_symbols *name_sources_symbols(struct name_sources *sources,
                                               struct binary_tables *tables);
const char *name_sources_listed_name(struct name_sources *sources, struct module_source *source,
                                     uint64_t offset);
