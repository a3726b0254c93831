// The .dwo files and packages of a binary.
#include "libtrace/bundle/gather.h"
#include "libtrace/bundle/split_units.h"
#include "libtrace/locate/bundle_layout.h"

struct split_gathering {
    struct gathering *gathering;
    const char *stem;
    const struct elf_file *package; // the last that was put
};

static void put_unit(void *context, const struct split_unit *unit) {
    struct split_gathering *split = context;
    AUTO_FREE char *ending = bundle_split_ending(unit->id);
    if (unit->outcome != REASON_FOUND) {
        if (unit->place && !gathering_has(split->gathering, split->stem, ending) &&
            !gathering_has(split->gathering, split->stem, ".dwp"))
            gathering_remark(split->gathering, REMARK_NO_DWO, unit->place);
    } else if (unit->file == unit->own.file) {
        gathering_put(split->gathering, split->stem, ending, entry_of_elf_file(unit->file));
    } else if (unit->file != split->package) {
        split->package = unit->file;
        gathering_put(split->gathering, split->stem, ".dwp", entry_of_elf_file(unit->file));
    }
}

void gather_split_dwarf(struct gathering *gathering, const struct module *module,
                        const struct binary *binary, const char *stem, struct pool *pool) {
    if (!(*map_at(&gathering->binaries_split, (uintptr_t)binary))++)
        split_units_visit(gathering->pipeline, module, binary, pool, put_unit,
                          &(struct split_gathering){.gathering = gathering, .stem = stem});
}
