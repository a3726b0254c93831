#include "libtrace/pipeline/lookups.h"

#include "libtrace/model/jit_frame.h"
#include "libtrace/model/python.h"

bool lookups_init(struct lookups *lookups, struct trace *trace, struct pool *pool,
                  const struct pipeline_options *options, struct error *error) {
    struct finder *finder = finder_create(trace, &options->search, error);
    if (!finder)
        return false;
    struct symbolizer *symbolizer =
        symbolizer_create(trace, finder, pool, options->depth ?: LOOKUP_NAMES);
    if (options->finds_function_starts || options->writes_stream)
        symbolizer_find_function_starts(symbolizer);
    *lookups = (struct lookups){trace,
                                options,
                                finder,
                                symbolizer,
                                jit_names_create(trace, &options->search, symbolizer, pool),
                                NEW(struct cython)};
    cython_init(lookups->cython, trace, finder);
    return true;
}

void lookups_deinit(struct lookups *lookups) {
    if (lookups->cython)
        cython_deinit(lookups->cython);
    free(lookups->cython);
    jit_names_destroy(lookups->jit_names);
    symbolizer_destroy(lookups->symbolizer);
    finder_destroy(lookups->finder);
}

bool lookups_only_convert(const struct lookups *lookups) {
    const struct search_options *search = &lookups->options->search;
    return !lookups->options->depth && search->no_default_paths && !search->symbol_paths.count &&
           !search->sysroot;
}

static struct module_code code_of(void *context, module_id module) {
    const struct lookups *lookups = context;
    const struct module_facts *facts = &trace_module(lookups->trace, module)->facts;
    static const struct binary nothing = {.missing = REASON_FILE_MISSING};
    struct module_code code = {.kind = facts->kind, .fixed_bias = facts->fixed_bias};
    if (facts->kind == MODULE_FILE || facts->kind == MODULE_VDSO)
        code.binary =
            lookups_only_convert(lookups) ? &nothing : finder_find(lookups->finder, module);
    code.member_offset = trace_module(lookups->trace, module)->member_offset;
    return code;
}

static bool symbol_at(void *context, module_id module, uint64_t address, struct symbol *symbol) {
    const struct lookups *lookups = context;
    return symbolizer_symbol_at(lookups->symbolizer, module, address, symbol);
}

static bool go_frame_at(void *context, module_id module, uint64_t address, struct go_frame *frame) {
    const struct lookups *lookups = context;
    return symbolizer_go_frame_at(lookups->symbolizer, module, address, frame);
}

static struct generated_code generated_at(void *context, module_id module, uint64_t address) {
    const struct lookups *lookups = context;
    struct jit_body body;
    struct cursor text = jit_names_text_at(lookups->jit_names, module, address, &body);
    if (!text.left)
        return (struct generated_code){.kind = GENERATED_UNLISTED};
    return (struct generated_code){
        jit_text_is_python(text) ? GENERATED_PYTHON_TRAMPOLINE : GENERATED_OTHER, body.extent,
        jit_text_borrows_frame(text) ? cursor_over(NULL, 0) : body.code, body.eh_frame};
}

static bool is_python(void *context, module_id id) {
    const struct trace *trace = ((const struct lookups *)context)->trace;
    const struct module *module = trace_module(trace, id);
    if (!module->process)
        return python_file_of(trace_text(trace, module->facts.path));
    return python_file_is_loaded(trace, id, PYTHON_INTERPRETER) ||
           python_file_is_loaded(trace, id, PYTHON_HOOK);
}

struct unwind_info lookups_unwind_info(struct lookups *lookups) {
    bool seeks_lines = lookups->options->depth == LOOKUP_LINES || lookups->options->writes_stream;
    return (struct unwind_info){lookups,      code_of,   symbol_at,  go_frame_at,
                                generated_at, is_python, seeks_lines};
}

bool lookups_may_search_for(const struct lookups *lookups, const struct sample *sample) {
    recording_id recording = trace_thread(lookups->trace, sample->thread)->recording;
    return lookups->options->searches_again ||
           !trace_recording(lookups->trace, recording)->searched;
}

bool lookups_may_download(const struct lookups *lookups) {
    const struct search_options *search = &lookups->options->search;
    return lookups->options->depth && (search->servers.count || search->offline);
}

static int hottest_first(const void *left, const void *right) {
    const struct wanted_module *a = left, *b = right;
    if (a->leaf_samples != b->leaf_samples)
        return COMPARE(b->leaf_samples, a->leaf_samples);
    return a->samples != b->samples ? COMPARE(b->samples, a->samples)
                                    : COMPARE(a->module, b->module);
}

bool lookups_download(const struct lookups *lookups, wanted_modules *wanted, unsigned needs) {
    array_sort(wanted, hottest_first);
    AUTO_ARRAY ARRAY(module_id) modules = {0};
    ARRAY_EACH(each, wanted)
        if (each->module && each->samples)
            array_push(&modules, each->module);
    return modules.count && finder_fetch(lookups->finder, modules.items, modules.count, needs);
}
