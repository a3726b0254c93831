// What the stages look things up with. For the files of this folder.
#pragma once

#include "libtrace/jit/jit.h"
#include "libtrace/pipeline/options.h"
#include "libtrace/source/cython.h"
#include "libtrace/unwind/unwind_info.h"

struct lookups {
    struct trace *trace;
    const struct pipeline_options *options;
    struct finder *finder;
    struct symbolizer *symbolizer;
    struct jit_names *jit_names;
    struct cython *cython;
};

// False with an error if the options name something unusable.
bool lookups_init(struct lookups *lookups, struct trace *trace, struct pool *pool,
                  const struct pipeline_options *options, struct error *error);
void lookups_deinit(struct lookups *lookups);

// Answers an unwinder's questions. Finding a file adds attempts to the trace, so the answers come
// only on the trace's own thread.
struct unwind_info lookups_unwind_info(struct lookups *lookups);

// Whether files are sought for the sample. They are not if an earlier run did that, unless the
// options say to search again.
bool lookups_may_search_for(const struct lookups *lookups, const struct sample *sample);

// Whether the run names nothing and has no place to search. Then it opens no binary at all.
bool lookups_only_convert(const struct lookups *lookups);

bool lookups_may_download(const struct lookups *lookups);

struct wanted_module {
    module_id module; // 0 if it is not wanted
    uint64_t leaf_samples, samples;
    stack_id last_stack; // the last one that was counted in `samples`
};

typedef ARRAY(struct wanted_module) wanted_modules; // by module

// Downloads for the hottest modules first, which leaves `wanted` in that order. `needs` is a set of
// `enum need`. Returns whether any file arrived.
bool lookups_download(const struct lookups *lookups, wanted_modules *wanted, unsigned needs);
