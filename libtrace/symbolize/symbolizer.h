// Turns locations into frames. For the trace's own thread; it uses the pool itself.
#pragma once

#include "libtrace/base/pool.h"
#include "libtrace/locate/finder.h"

// `depth` is how deep symbolizer_run looks. At LOOKUP_NAMES a location gets one frame, which is
// the same as the outermost one at LOOKUP_LINES but for its file and line.
struct symbolizer *symbolizer_create(struct trace *trace, struct finder *finder, struct pool *pool,
                                     enum lookup_depth depth);
void symbolizer_destroy(struct symbolizer *symbolizer);

// From here on, findings without a name get their `function_start`.
void symbolizer_find_function_starts(struct symbolizer *symbolizer);

// Starts to load, in the background, what the module's locations will need.
void symbolizer_prefetch(struct symbolizer *symbolizer, module_id module);

// Looks the locations up in the files that the finder has now, and improves their findings.
// They are in modules, and none is in a MODULE_JIT or is LOCATION_FIXED.
void symbolizer_run(struct symbolizer *symbolizer, const location_id *locations, size_t count);

// The function symbol that covers a linker address in a MODULE_FILE or MODULE_VDSO.
bool symbolizer_symbol_at(struct symbolizer *symbolizer, module_id module, uint64_t address,
                          struct symbol *symbol);
bool symbolizer_go_frame_at(struct symbolizer *symbolizer, module_id module, uint64_t address,
                            struct go_frame *frame);

// For a module that has files.
const struct symbol_table *symbolizer_table(struct symbolizer *symbolizer, module_id module);
