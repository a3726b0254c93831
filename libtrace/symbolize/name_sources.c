#include "libtrace/symbolize/name_sources.h"

#include "libtrace/binary/module_layout.h"
#include "libtrace/symbolize/kallsyms.h"

struct kernel_listing {
    const char *path;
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
    listing->symbols = kallsyms_open(listing->path);
}

void name_sources_deinit(struct name_sources *sources) {
    ARRAY_EACH(tables, &sources->tables) {
        pool_cancel(sources->pool, &(*tables)->loading);
        debug_info_destroy((*tables)->debug);
        elf_symbols_deinit(&(*tables)->symbols);
        free(*tables);
    }
    ARRAY_EACH(listing, &sources->listings) {
        pool_cancel(sources->pool, &(*listing)->loading);
        kallsyms_close((*listing)->symbols);
        free(*listing);
    }
    array_deinit(&sources->tables);
    array_deinit(&sources->listings);
    array_deinit(&sources->modules);
    map_deinit(&sources->tables_by_binary);
}

static struct binary_tables *tables_of(struct name_sources *sources, const struct binary *binary,
                                       const struct module *module) {
    uint64_t *number = map_at(&sources->tables_by_binary, (uintptr_t)binary);
    if (*number)
        return sources->tables.items[*number - 1];
    struct binary_tables *tables = NEW(struct binary_tables);
    *tables = (struct binary_tables){.binary = binary,
                                     .number = (uint32_t)sources->tables.count,
                                     .loading = {.run = load_symbols, .argument = tables},
                                     .is_vdso = module->facts.kind == MODULE_VDSO};
    if (binary->debug)
        tables->debug =
            debug_info_create(binary, finder_options(sources->finder),
                              trace_text(sources->trace, module->facts.path), sources->pool);
    array_push(&sources->tables, tables);
    *number = sources->tables.count;
    return tables;
}

static struct kernel_listing *listing_at(struct name_sources *sources, const char *path) {
    ARRAY_EACH(listing, &sources->listings)
        if (strcmp((*listing)->path, path) == 0)
            return *listing;
    struct kernel_listing *listing = NEW(struct kernel_listing);
    *listing =
        (struct kernel_listing){path, {.run = load_listing, .argument = listing}, NULL, 0, 0};
    array_push(&sources->listings, listing);
    return listing;
}

struct module_source *name_sources_of(struct name_sources *sources, module_id module) {
    const struct binary *binary = finder_find(sources->finder, module);
    struct module_source *source = array_at(&sources->modules, module);
    if (!source->tables || source->tables->binary != binary) {
        *source = (struct module_source){.module = trace_module(sources->trace, module)};
        source->tables = tables_of(sources, binary, source->module);
        source->listing = binary->kallsyms ? listing_at(sources, binary->kallsyms) : NULL;
    }
    return source;
}

static void submit_once(struct pool *pool, struct task *task, bool *submitted) {
    if (!*submitted)
        pool_submit(pool, task);
    *submitted = true;
}

void name_sources_prefetch(struct name_sources *sources, struct module_source *source) {
    const struct binary *binary = source->tables->binary;
    if (source->listing && !binary->symbols)
        submit_once(sources->pool, &source->listing->loading, &source->listing->prefetched);
    else if (binary->symbols || binary->code)
        submit_once(sources->pool, &source->tables->loading, &source->tables->prefetched);
}

const struct elf_symbols *name_sources_symbols(struct name_sources *sources,
                                               struct binary_tables *tables) {
    if (!tables->loaded)
        pool_await(sources->pool, &tables->loading);
    tables->loaded = tables->prefetched = true;
    return &tables->symbols;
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

bool name_sources_address(struct name_sources *sources, struct module_source *source,
                          uint64_t offset, uint64_t *address) {
    const struct binary *binary = source->tables->binary;
    const struct module_facts *facts = &source->module->facts;
    if (!module_is_kernel(source->module))
        return binary_offset_to_address(binary, source->module, offset, address);
    if (!binary->symbols)
        return false;
    if (facts->kind == MODULE_KERNEL_MODULE) {
        *address = MODULE_TEXT_ADDRESS + offset;
        return binary->symbols->header.e_type == ET_REL && offset < MODULE_TEXT_LIMIT;
    }
    struct anchor *anchor = &source->in_file;
    if (anchor->state == ANCHOR_UNSOUGHT) {
        const char *name = trace_text(sources->trace, facts->anchor);
        bool found = find_image_anchor(binary->symbols, name, &anchor->address);
        anchor->state = found ? ANCHOR_FOUND : ANCHOR_MISSING;
    }
    *address = anchor->address + offset;
    return anchor->state == ANCHOR_FOUND;
}

const char *name_sources_listed_name(struct name_sources *sources, struct module_source *source,
                                     uint64_t offset) {
    struct kernel_listing *listing = source->listing;
    const struct module_facts *facts = &source->module->facts;
    if (!listing->loaded)
        pool_await(sources->pool, &listing->loading);
    listing->loaded = listing->prefetched = true;
    if (facts->kind == MODULE_KERNEL_MODULE)
        return kallsyms_module_function(listing->symbols, trace_text(sources->trace, facts->path),
                                        offset);
    struct anchor *anchor = &source->in_listing;
    if (anchor->state == ANCHOR_UNSOUGHT) {
        const char *name = trace_text(sources->trace, facts->anchor);
        bool found = !*name || kallsyms_address_of(listing->symbols, name, &anchor->address);
        anchor->state = found ? ANCHOR_FOUND : ANCHOR_MISSING;
    }
    if (anchor->state == ANCHOR_MISSING)
        return NULL;
    return kallsyms_kernel_function(listing->symbols, anchor->address + offset);
}
