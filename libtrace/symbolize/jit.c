#include "libtrace/symbolize/jit.h"

#include "libtrace/base/file.h"
#include "libtrace/symbolize/perf_map.h"

struct listing {
    bool sought, found;
    struct buffer text;
    struct perf_map map;
};

struct jit_names {
    struct trace *trace;
    ARRAY(struct listing) listings;
};

struct jit_names *jit_names_create(struct trace *trace, const struct search_options *options,
                                   struct symbolizer *symbolizer) {
    (void)options, (void)symbolizer;
    struct jit_names *names = NEW(struct jit_names);
    names->trace = trace;
    return names;
}

void jit_names_destroy(struct jit_names *names) {
    ARRAY_EACH(listing, &names->listings) {
        array_deinit(&listing->text);
        perf_map_deinit(&listing->map);
    }
    array_deinit(&names->listings);
    free(names);
}

bool jit_names_refresh(struct jit_names *names) {
    (void)names;
    return false;
}

void jit_names_refine(struct jit_names *names, struct sample *sample) {
    (void)names, (void)sample;
}

static const struct listing *listing_of(struct jit_names *names, module_id module) {
    struct listing *listing = array_at(&names->listings, module);
    if (!listing->sought) {
        listing->sought = true;
        string_id path = trace_module(names->trace, module)->facts.path;
        listing->found = file_read(trace_text(names->trace, path), &listing->text);
        perf_map_parse(cursor_over(listing->text.items, listing->text.count), &listing->map);
    }
    return listing;
}

void jit_names_run(struct jit_names *names, const location_id *locations, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const struct location *location = trace_location(names->trace, locations[i]);
        const struct listing *listing = listing_of(names, location->facts.module);
        uint32_t entry =
            jit_ranges_last(&listing->map.entries, location_lookup_offset(location), UINT32_MAX);
        struct finding finding = {.depth = LOOKUP_LINES};
        if (entry) {
            struct cursor text = perf_map_name(&listing->map, entry);
            string_id name = trace_add_bytes(names->trace, text.at, text.left);
            struct frame frame = {.function = name, .symbol = name, .kind = FRAME_JIT};
            finding.frames = trace_add_frames(names->trace, &frame, 1);
        } else {
            finding.no_name = listing->found ? REASON_JIT_MAP_GAP : REASON_ANONYMOUS_CODE;
        }
        trace_improve_finding(names->trace, locations[i], finding);
    }
}

enum jit_code jit_names_code_at(struct jit_names *names, module_id module, uint64_t address,
                                struct address_range *extent) {
    const struct perf_map *map = &listing_of(names, module)->map;
    uint32_t entry = jit_ranges_last(&map->entries, address, UINT32_MAX);
    if (!entry)
        return JIT_CODE_UNLISTED;
    *extent = jit_ranges_get(&map->entries, entry);
    struct cursor name = perf_map_name(map, entry);
    bool python = name.left > 4 && memcmp(name.at, "py::", 4) == 0;
    return python ? JIT_CODE_PYTHON_TRAMPOLINE : JIT_CODE_OTHER;
}
