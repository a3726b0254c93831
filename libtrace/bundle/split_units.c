#include "libtrace/bundle/split_units.h"

// A skeleton keeps its unit's addresses, which spares most other files from being inflated.
static bool may_be_split(const struct elf_file *debug) {
    return elf_file_section(debug, ".debug_addr") || elf_file_section(debug, ".zdebug_addr");
}

void split_units_visit(const struct pipeline *pipeline, const struct module *module,
                       const struct binary *binary, struct pool *pool,
                       void (*visit)(void *context, const struct split_unit *unit), void *context) {
    if (!may_be_split(binary->debug))
        return;
    struct split_search search = {.binary = binary,
                                  .options = finder_options(pipeline_finder(pipeline)),
                                  .recorded_path =
                                      trace_text(pipeline_trace(pipeline), module->facts.path)};
    struct debug_sections sections = {0};
    debug_sections_init(&sections, binary->debug, DEBUG_FOR_LINES, pool);
    split_search_load_packages(&search, pool);
    struct debug_handle handle = debug_handle_open(&sections);
    Dwarf_Die die;
    for (Dwarf_CU *cu = NULL;
         dwarf_get_units(handle.dwarf, cu, &cu, NULL, NULL, &die, NULL) == 0;) {
        if (!unit_is_skeleton(&die))
            continue;
        struct split_unit unit;
        split_unit_open(&unit, &search, &die, &sections);
        visit(context, &unit);
        split_unit_close(&unit);
    }
    debug_handle_close(&handle);
    split_search_deinit(&search);
    debug_sections_deinit(&sections);
}
