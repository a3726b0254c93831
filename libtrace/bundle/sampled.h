// The modules that a bundle is for: those on the stack of some sample.
#pragma once

#include "libtrace/pipeline/pipeline.h"

struct sampled_module {
    module_id id; // 0 if it was not sampled
    ARRAY(location_id) locations;
    bool has_named, has_unnamed;
};

// By module. Zeroed, it is empty.
struct sampled_modules {
    struct sampled_module *items;
    size_t count, capacity;
};

// After the input's end. The generated code of a sampled process is in it even without locations,
// since its map may name code inside a file.
void sampled_modules_init(struct sampled_modules *sampled, const struct pipeline *pipeline);
void sampled_modules_deinit(struct sampled_modules *sampled);

// Downloads what the modules lack, the code too.
void sampled_modules_fetch(const struct sampled_modules *sampled, const struct pipeline *pipeline);
