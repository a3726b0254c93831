#include "libtrace/jit/perf_map.h"
#include "libtrace/model/jit_frame.h"
#include "libtrace/model/trace.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct trace *trace = trace_create();
    struct perf_map map = {0};
    perf_map_parse(cursor_over(data, size), &map);
    for (uint32_t entry = 1; entry <= map.names.count; entry++) {
        struct address_range range = jit_ranges_get(&map.entries, entry);
        if (jit_ranges_last(&map.entries, range.start, entry) != entry ||
            jit_ranges_last(&map.entries, range.end - 1, UINT32_MAX) < entry ||
            !jit_frame_from_text(trace, perf_map_name(&map, entry)).function)
            abort();
    }
    perf_map_deinit(&map);
    trace_destroy(trace);
    return 0;
}
