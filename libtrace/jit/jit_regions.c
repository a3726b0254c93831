#include "libtrace/jit/jit_regions.h"

// Indexing a region costs about as much as scanning this many.
enum { INDEXING_COST = 256 };

void jit_regions_deinit(struct jit_regions *regions) {
    if (regions->index)
        jit_ranges_deinit(regions->index);
    free(regions->index);
}

bool jit_regions_hold(struct jit_regions *regions, const struct jit_process *process,
                      uint64_t address) {
    const struct address_range *all = process->regions.items;
    size_t count = process->regions.count;
    if (regions->scanned > INDEXING_COST * count) {
        regions->index = regions->index ?: NEW(struct jit_ranges);
        for (; regions->indexed < count; regions->indexed++)
            if (all[regions->indexed].start < all[regions->indexed].end)
                array_push(&regions->index->ranges, all[regions->indexed]);
        jit_ranges_index(regions->index);
        regions->scanned = 0;
    }
    for (size_t i = regions->indexed; i < count; i++, regions->scanned++)
        if (all[i].start <= address && address < all[i].end)
            return true;
    return regions->index && jit_ranges_next(regions->index, address, 0);
}
