#include "libtrace/pipeline/addresses.h"

#include <ctype.h>

#include "libtrace/locate/build_id.h"
#include "libtrace/locate/module_layout.h"
#include "libtrace/symbolize/symbol_table.h"
#include "libtrace/symbolize/symbolizer.h"
#include "libtrace/unwind/landmarks.h"

enum { SMALLEST_PAGE = 4096, MOST_PADDING = 64 };

struct module_state {
    unsigned fetched; // a set of `enum need`
    bool is_indexed;
    ARRAY(struct table_symbol) by_name;
};

struct addresses {
    struct trace *trace;
    const struct search_options *options;
    struct finder *finder;
    struct symbolizer *symbolizer;
    struct interner given; // as they were spelt
    ARRAY(module_id) module_by_given;
    ARRAY(struct module_state) modules;
    location_id named; // how far that has got through the trace's locations
};

struct addresses *addresses_create(struct pool *pool, const struct search_options *options,
                                   struct error *error) {
    struct trace *trace = trace_create();
    struct finder *finder = finder_create(trace, options, error);
    if (!finder) {
        trace_destroy(trace);
        return NULL;
    }
    struct addresses *addresses = NEW(struct addresses);
    *addresses = (struct addresses){
        trace, options, finder, .symbolizer = symbolizer_create(trace, finder, pool, LOOKUP_LINES)};
    return addresses;
}

void addresses_destroy(struct addresses *addresses) {
    if (!addresses)
        return;
    symbolizer_destroy(addresses->symbolizer);
    finder_destroy(addresses->finder);
    trace_destroy(addresses->trace);
    interner_deinit(&addresses->given);
    array_deinit(&addresses->module_by_given);
    ARRAY_EACH(module, &addresses->modules)
        array_deinit(&module->by_name);
    array_deinit(&addresses->modules);
    free(addresses);
}

const struct trace *addresses_trace(const struct addresses *addresses) {
    return addresses->trace;
}

// A debug link starts where the file really is.
static char *whole_path(const struct addresses *addresses, struct given_module given) {
    bool is_here = given.giver == GIVEN_BY_USER || !addresses->options->sysroot;
    if (!given.path || !*given.path)
        return allocated(strdup(""));
    if (given.kind == MODULE_KERNEL_MODULE)
        return allocate_format("/%s.ko", given.path);
    char *real = is_here ? realpath(given.path, NULL) : NULL;
    if (real || *given.path == '/')
        return real ?: allocated(strdup(given.path));
    AUTO_FREE char *directory = is_here ? getcwd(NULL, 0) : NULL;
    return allocate_format("%s/%s", directory ?: "", given.path);
}

static module_id add_module(struct addresses *addresses, struct given_module given) {
    struct trace *trace = addresses->trace;
    AUTO_FREE char *id = allocated(strdup(given.build_id ?: ""));
    for (char *digit = id; *digit; digit++)
        *digit = (char)tolower((unsigned char)*digit);
    if (*id && !build_id_spellings(id).count)
        return 0;
    AUTO_FREE char *path = whole_path(addresses, given);
    module_id module = trace_add_module(
        trace,
        (struct module_facts){.kind = given.kind,
                              .path = trace_add_text(trace, path),
                              .build_id = trace_add_text(trace, id),
                              .kernel_release = trace_add_text(trace, given.kernel_release)});
    trace_module(trace, module)->giver = given.giver;
    array_at(&addresses->modules, module);
    return module;
}

module_id addresses_module(struct addresses *addresses, struct given_module given) {
    AUTO_ARRAY struct buffer key = {0};
    buffer_format(&key, "%u %s%c%s%c%s", given.kind, given.path ?: "", 0, given.build_id ?: "", 0,
                  given.kernel_release ?: "");
    module_id *module = array_at(&addresses->module_by_given,
                                 interner_add(&addresses->given, key.items, key.count));
    return *module = *module ?: add_module(addresses, given);
}

location_id addresses_add(struct addresses *addresses, module_id module, uint64_t address,
                          bool is_return) {
    return trace_add_location(addresses->trace,
                              (struct location_facts){.offset = address,
                                                      .module = module,
                                                      .flags = is_return ? LOCATION_RETURN : 0});
}

// Whether it is worth asking the servers, which it is once.
static bool is_to_fetch(struct addresses *addresses, module_id module, unsigned needs) {
    unsigned *fetched = &addresses->modules.items[module].fetched;
    bool is_new = needs & ~*fetched;
    *fetched |= needs;
    return is_new && (addresses->options->servers.count || addresses->options->offline);
}

void addresses_run(struct addresses *addresses) {
    AUTO_ARRAY ARRAY(location_id) due = {0};
    AUTO_ARRAY ARRAY(module_id) lacking = {0};
    while (addresses->named + 1 < addresses->trace->locations.count)
        array_push(&due, ++addresses->named);
    if (!due.count)
        return;
    listener_activity(&addresses->options->listener, "reading symbols and debug info");
    symbolizer_run(addresses->symbolizer, due.items, due.count);
    ARRAY_EACH(id, &due) {
        const struct location *location = trace_location(addresses->trace, *id);
        if ((location->finding.no_lines ||
             (location->finding.no_name && location->finding.no_name != REASON_NOT_CODE)) &&
            is_to_fetch(addresses, location->facts.module, NEED_SYMBOLS | NEED_LINES))
            array_push(&lacking, location->facts.module);
    }
    if (lacking.count &&
        finder_fetch(addresses->finder, lacking.items, lacking.count, NEED_SYMBOLS | NEED_LINES))
        symbolizer_run(addresses->symbolizer, due.items, due.count);
    listener_activity(&addresses->options->listener, "");
}

const struct elf_file *addresses_file(struct addresses *addresses, module_id module) {
    const struct binary *binary = finder_find(addresses->finder, module);
    if (!binary->code && !binary->symbols && is_to_fetch(addresses, module, NEED_SYMBOLS) &&
        finder_fetch(addresses->finder, &module, 1, NEED_SYMBOLS))
        binary = finder_find(addresses->finder, module);
    return binary->code ?: binary->symbols ?: binary->debug;
}

// Without their versions.
static int by_name(const void *left, const void *right) {
    const char *a = ((const struct table_symbol *)left)->name,
               *b = ((const struct table_symbol *)right)->name;
    for (; *a && *a == *b && *a != '@'; a++)
        b++;
    return COMPARE(*a == '@' ? 0 : *a, *b == '@' ? 0 : *b);
}

static struct symbol_run symbols_named(struct addresses *addresses, module_id id,
                                       const char *name) {
    struct module_state *module = &addresses->modules.items[id];
    if (!module->is_indexed) {
        ARRAY_EACH(symbol, &symbolizer_table(addresses->symbolizer, id)->symbols)
            if (symbol->name && !text_ends_with(symbol->name, "@plt"))
                array_push(&module->by_name, *symbol);
        array_sort(&module->by_name, by_name);
        module->is_indexed = true;
    }
    const struct table_symbol key = {.name = name}, *all = module->by_name.items;
    const struct table_symbol *first = all ? bsearch(&key, all, module->by_name.count, sizeof key,
                                                     by_name)
                                           : NULL,
                              *end = first;
    while (first && first > all && !by_name(first - 1, &key))
        first--;
    while (end && end < all + module->by_name.count && !by_name(end, &key))
        end++;
    return (struct symbol_run){first, (size_t)(end - first)};
}

// The kernel takes a function to reach to the next symbol.
static bool fits(const struct table_symbol *symbol, struct sought_function sought) {
    uint64_t size = symbol->end - symbol->start;
    return (!sought.room || sought.room - size < MOST_PADDING) &&
           (!sought.place || (sought.place - symbol->start) % SMALLEST_PAGE == 0);
}

bool addresses_find_function(struct addresses *addresses, module_id module,
                             struct sought_function sought, uint64_t *start) {
    const struct elf_file *file = addresses_file(addresses, module);
    struct symbol_run named =
        file ? symbols_named(addresses, module, sought.name) : (struct symbol_run){0};
    const struct table_symbol *found = NULL;
    for (size_t i = 0; i < named.count; i++) {
        if (!fits(&named.items[i], sought))
            continue;
        if (found && found->start != named.items[i].start)
            return false;
        found = &named.items[i];
    }
    if (found)
        *start = found->start - (file->header.e_type == ET_REL ? MODULE_TEXT_ADDRESS : 0);
    return found;
}

bool addresses_is_signal_return(struct addresses *addresses, module_id module, uint64_t address) {
    const struct elf_file *file = addresses_file(addresses, module);
    const struct abi *abi = file ? abi_of_machine(file->header.e_machine) : NULL;
    return abi && landmark_is_sigreturn(abi, file, address);
}
