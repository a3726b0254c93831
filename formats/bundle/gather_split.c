// The .dwo files and packages of a binary. All of its units are taken, not only the sampled ones:
// the entry also serves other recordings, and debuggers.
#include "formats/bundle/gather.h"
#include "libtrace/binary/bundle_layout.h"
#include "libtrace/symbolize/split_dwarf.h"

struct split_gathering {
    struct gathering *gathering;
    const char *stem;
    struct debug_sections sections;
    struct split_search search;
    const struct elf_file *package; // the last that was put
};

static void put_unit(struct split_gathering *split, Dwarf_Die *skeleton) {
    struct split_unit unit;
    bool is_found = split_unit_open(&unit, &split->search, skeleton, &split->sections);
    AUTO_FREE char *ending = bundle_split_ending(unit.id);
    if (!is_found) {
        if (unit.place && !gathering_has(split->gathering, split->stem, ending) &&
            !gathering_has(split->gathering, split->stem, ".dwp"))
            gathering_remark(split->gathering, REMARK_NO_DWO, unit.place);
    } else if (unit.file == unit.own.file) {
        gathering_put(split->gathering, split->stem, ending, entry_of_elf_file(unit.file));
    } else if (unit.file != split->package) {
        split->package = unit.file;
        gathering_put(split->gathering, split->stem, ".dwp", entry_of_elf_file(unit.file));
    }
    split_unit_close(&unit);
}

// A skeleton keeps its unit's addresses, which spares most other files from being inflated.
static bool may_be_split(const struct elf_file *debug) {
    return elf_file_section(debug, ".debug_addr") || elf_file_section(debug, ".zdebug_addr");
}

void gather_split_dwarf(struct gathering *gathering, const struct module *module,
                        const struct binary *binary, const char *stem, struct pool *pool) {
    if (!may_be_split(binary->debug) || (*map_at(&gathering->binaries_split, (uintptr_t)binary))++)
        return;
    struct split_gathering split = {
        .gathering = gathering,
        .stem = stem,
        .search = {.binary = binary,
                   .options = finder_options(gathering->resolver->finder),
                   .recorded_path = trace_text(gathering->resolver->trace, module->facts.path)}};
    debug_sections_init(&split.sections, binary->debug, DEBUG_FOR_LINES, pool);
    split_search_load_packages(&split.search, pool);
    struct debug_handle handle = debug_handle_open(&split.sections);
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(handle.dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;)
        if (unit_is_skeleton(&die))
            put_unit(&split, &die);
    debug_handle_close(&handle);
    split_search_deinit(&split.search);
    debug_sections_deinit(&split.sections);
}
