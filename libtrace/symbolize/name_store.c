#include "libtrace/symbolize/name_store.h"

#include "libtrace/locate/module_layout.h"
#include "libtrace/symbolize/kallsyms.h"

struct kernel_listing {
    const char *path;
    const struct cache *cache;
    struct task loading;
    struct kallsyms *symbols;
    bool prefetched, loaded;
};

static void load_symbols(void *argument) {
    struct binary_tables *tables = argument;
    elf_symbols_init(&tables->symbols, tables->binary, tables->is_vdso);
}

static void load_listing(void *argument) {
    struct kernel_listing *listing = argument;
    listing->symbols = kallsyms_open(listing->path, listing->cache);
}

void name_store_deinit(struct name_store *store) {
    ARRAY_EACH(tables, &store->tables) {
        pool_cancel(store->pool, &(*tables)->loading);
        debug_info_destroy((*tables)->debug);
        folding_deinit(&(*tables)->folding);
        elf_symbols_deinit(&(*tables)->symbols);
        free(*tables);
    }
    ARRAY_EACH(listing, &store->listings) {
        pool_cancel(store->pool, &(*listing)->loading);
        kallsyms_close((*listing)->symbols);
        free(*listing);
    }
    array_deinit(&store->tables);
    array_deinit(&store->listings);
    array_deinit(&store->modules);
    map_deinit(&store->tables_by_binary);
}

static struct binary_tables *tables_of(struct name_store *store, const struct binary *binary,
                                       const struct module *module) {
    uint64_t *number = map_at(&store->tables_by_binary, (uintptr_t)binary);
    if (*number)
        return store->tables.items[*number - 1];
    struct binary_tables *tables = NEW(struct binary_tables);
    *tables = (struct binary_tables){.binary = binary,
                                     .number = (uint32_t)store->tables.count,
                                     .loading = {.run = load_symbols, .argument = tables},
                                     .is_vdso = module->facts.kind == MODULE_VDSO};
    tables->folding =
        (struct folding){.table = &tables->symbols.table, .linker = folded_code_linker(binary)};
    if (binary->debug)
        tables->debug =
            debug_info_create(binary, finder_options(store->finder),
                              trace_text(store->trace, module->facts.path), store->pool);
    array_push(&store->tables, tables);
    *number = store->tables.count;
    return tables;
}

static struct kernel_listing *listing_at(struct name_store *store, const char *path) {
    ARRAY_EACH(listing, &store->listings)
        if (strcmp((*listing)->path, path) == 0)
            return *listing;
    struct kernel_listing *listing = NEW(struct kernel_listing);
    *listing = (struct kernel_listing){path,
                                       &finder_options(store->finder)->cache,
                                       {.run = load_listing, .argument = listing},
                                       NULL,
                                       0,
                                       0};
    array_push(&store->listings, listing);
    return listing;
}

struct module_names *name_store_of(struct name_store *store, module_id module) {
    const struct binary *binary = finder_find(store->finder, module);
    struct module_names *names = array_at(&store->modules, module);
    if (!names->tables || names->tables->binary != binary) {
        *names = (struct module_names){.module = trace_module(store->trace, module)};
        names->tables = tables_of(store, binary, names->module);
        names->listing = binary->kallsyms ? listing_at(store, binary->kallsyms) : NULL;
    }
    return names;
}

static void submit_once(struct pool *pool, struct task *task, bool *submitted) {
    if (!*submitted)
        pool_submit(pool, task);
    *submitted = true;
}

void name_store_prefetch(struct name_store *store, struct module_names *names) {
    const struct binary *binary = names->tables->binary;
    if (names->listing && !binary->symbols)
        submit_once(store->pool, &names->listing->loading, &names->listing->prefetched);
    else if (binary->symbols || binary->code)
        submit_once(store->pool, &names->tables->loading, &names->tables->prefetched);
}

const struct elf_symbols *name_store_symbols(struct name_store *store,
                                             struct binary_tables *tables) {
    if (!tables->loaded)
        pool_await(store->pool, &tables->loading);
    tables->loaded = tables->prefetched = true;
    return &tables->symbols;
}

static bool mentions_gnat(const struct elf_file *file, const char *section) {
    static const char prefix[] = "__gnat_";
    struct cursor names =
        file ? elf_file_section_bytes(file, elf_file_section(file, section)) : cursor_over(NULL, 0);
    return names.left && memmem(names.at, names.left, prefix, strlen(prefix));
}

bool name_store_is_ada(struct binary_tables *tables) {
    const struct binary *binary = tables->binary;
    if (tables->ada == ADA_UNASKED)
        tables->ada =
            mentions_gnat(binary->code, ".dynstr") || mentions_gnat(binary->symbols, ".strtab")
                ? IS_ADA
                : IS_NOT_ADA;
    return tables->ada == IS_ADA;
}

// Without an anchor the offset is an address of that boot, which fits the image only if the kernel
// cannot move itself.
static bool find_image_anchor(const struct elf_file *image, const char *anchor, uint64_t *address) {
    static const char *const signs_of_kaslr[] = {"kaslr_get_random_long", "kaslr_early_init",
                                                 "kaslr_init", "__kaslr_offset"};
    if (*anchor)
        return elf_symbols_address_of(image, anchor, address);
    for (size_t i = 0; i < LENGTH(signs_of_kaslr); i++)
        if (elf_symbols_address_of(image, signs_of_kaslr[i], address))
            return false;
    *address = 0;
    return true;
}

bool name_store_address(struct name_store *store, struct module_names *names, uint64_t offset,
                        uint64_t *address) {
    const struct binary *binary = names->tables->binary;
    const struct module_facts *facts = &names->module->facts;
    if (names->module->giver) {
        const struct elf_file *file = binary->code ?: binary->debug ?: binary->symbols;
        *address = offset + (file && file->header.e_type == ET_REL ? MODULE_TEXT_ADDRESS : 0);
        return file;
    }
    if (!module_is_kernel(names->module))
        return binary_offset_to_address(binary, facts->fixed_bias,
                                        offset - names->module->member_offset, address);
    if (!binary->symbols)
        return false;
    if (facts->kind == MODULE_KERNEL_MODULE) {
        *address = MODULE_TEXT_ADDRESS + offset;
        return binary->symbols->header.e_type == ET_REL && offset < MODULE_TEXT_LIMIT;
    }
    struct anchor *anchor = &names->in_file;
    if (anchor->state == ANCHOR_UNSOUGHT) {
        const char *name = trace_text(store->trace, facts->anchor);
        bool found = find_image_anchor(binary->symbols, name, &anchor->address);
        anchor->state = found ? ANCHOR_FOUND : ANCHOR_MISSING;
    }
    *address = anchor->address + offset;
    return anchor->state == ANCHOR_FOUND;
}

const char *name_store_listed_name(struct name_store *store, struct module_names *names,
                                   uint64_t offset) {
    struct kernel_listing *listing = names->listing;
    const struct module_facts *facts = &names->module->facts;
    if (!listing->loaded)
        pool_await(store->pool, &listing->loading);
    listing->loaded = listing->prefetched = true;
    if (facts->kind == MODULE_KERNEL_MODULE)
        return kallsyms_module_function(listing->symbols, trace_text(store->trace, facts->path),
                                        offset);
    struct anchor *anchor = &names->in_listing;
    if (anchor->state == ANCHOR_UNSOUGHT) {
        const char *name = trace_text(store->trace, facts->anchor);
        bool found = !*name || kallsyms_address_of(listing->symbols, name, &anchor->address);
        anchor->state = found ? ANCHOR_FOUND : ANCHOR_MISSING;
    }
    if (anchor->state == ANCHOR_MISSING)
        return NULL;
    return kallsyms_kernel_function(listing->symbols, anchor->address + offset);
}
