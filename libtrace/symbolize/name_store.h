// What each module's names come from: its binary's tables, which modules with one build ID share,
// and a kernel listing. They load on the pool. For the trace's own thread.
#pragma once

#include "libtrace/base/pool.h"
#include "libtrace/symbolize/debug_info.h"
#include "libtrace/symbolize/elf_symbols.h"
#include "libtrace/symbolize/folded_code.h"

struct binary_tables {
    const struct binary *binary;
    struct debug_info *debug; // NULL if there is no debug file
    struct folding folding;   // of the symbols, once name_store_symbols has given them
    uint32_t number;          // they count from 0

    // For this module's own use.
    struct task loading;
    struct elf_symbols symbols;
    enum { ADA_UNASKED, IS_ADA, IS_NOT_ADA } ada;
    bool is_vdso, prefetched, loaded;
};

struct module_names {
    const struct module *module;
    struct binary_tables *tables;
    struct kernel_listing *listing; // NULL if there is none
    struct anchor {
        enum { ANCHOR_UNSOUGHT, ANCHOR_FOUND, ANCHOR_MISSING } state;
        uint64_t address;
    } in_file, in_listing;
};

struct name_store {
    struct trace *trace;
    struct finder *finder;
    struct pool *pool;
    ARRAY(struct module_names) modules; // by module_id
    ARRAY(struct binary_tables *) tables;
    ARRAY(struct kernel_listing *) listings;
    struct map tables_by_binary;
};

void name_store_deinit(struct name_store *store);

// With the files that the finder has now. Valid until the next call.
struct module_names *name_store_of(struct name_store *store, module_id module);

// Starts to load the symbols, and nothing that they make needless.
void name_store_prefetch(struct name_store *store, struct module_names *names);

// The linker address in the binary's files of an offset in the module.
bool name_store_address(struct name_store *store, struct module_names *names, uint64_t offset,
                        uint64_t *address);

// Whether the binary has or needs symbols of GNAT's runtime. The first call reads all its names.
bool name_store_is_ada(struct binary_tables *tables);

// These two wait for what they need.
const struct elf_symbols *name_store_symbols(struct name_store *store,
                                             struct binary_tables *tables);
const char *name_store_listed_name(struct name_store *store, struct module_names *names,
                                   uint64_t offset);
