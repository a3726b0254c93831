#include "libtrace/base/text.h"
#include "libtrace/model/trace.h"

module_id trace_add_doubted_module(struct trace *trace, struct module_facts facts,
                                   struct build_id_doubt doubt) {
    struct module_facts key = facts;
    // The offsets in a kernel without an anchor are the addresses of one boot.
    if (facts.build_id && !doubt.is_upheld && !doubt.unchecked_ctime &&
        (facts.kind != MODULE_KERNEL || facts.anchor)) {
        key.inode = key.inode_generation = 0;
        key.host = key.kernel_release = key.recording = 0;
    }
    module_id *id =
        array_at(&trace->module_by_key, interner_add(&trace->module_keys, &key, sizeof key));
    if (!*id) {
        struct module *module = NEW(struct module);
        module->facts = facts;
        module->doubt = doubt;
        if (facts.kind == MODULE_JIT)
            module->process = NEW(struct jit_process);
        *id = (module_id)trace->modules.count;
        array_push(&trace->modules, module);
    }
    return *id;
}

module_id trace_add_module(struct trace *trace, struct module_facts facts) {
    return trace_add_doubted_module(trace, facts, (struct build_id_doubt){0});
}

void trace_add_attempt(struct trace *trace, module_id module, struct attempt attempt) {
    const uint32_t key[] = {module, attempt.place, attempt.outcome, attempt.detail};
    uint32_t limit = interner_limit(&trace->attempt_keys);
    if (interner_add(&trace->attempt_keys, key, sizeof key) == limit)
        array_push(&trace_module(trace, module)->attempts, attempt);
}

string_id module_trusted_build_id(const struct module *module) {
    return module->doubt.is_upheld ? 0 : module->facts.build_id;
}

string_id module_build_id(const struct module *module) {
    return module_trusted_build_id(module) ?: module->found_build_id;
}

bool module_has_files(const struct trace *trace, module_id module) {
    enum module_kind kind = trace_module(trace, module)->facts.kind;
    return module && kind != MODULE_JIT && kind != MODULE_KERNEL_SYMBOL && kind != MODULE_IMPORTED;
}

bool module_is_kernel(const struct module *module) {
    enum module_kind kind = module->facts.kind;
    return kind == MODULE_KERNEL || kind == MODULE_KERNEL_MODULE || kind == MODULE_KERNEL_SYMBOL;
}

bool module_may_be_foreign(const struct trace *trace, const struct module_facts *facts) {
    const char *path = trace_text(trace, facts->path);
    return facts->kind == MODULE_FILE && !facts->build_id && *path == '/' &&
           !strstr(text_base_name(path), ".so");
}

bool module_is_injected(const struct trace *trace, const struct module *module) {
    const char *name = text_base_name(trace_text(trace, module->facts.path));
    return text_starts_with(name, "jitted-") && text_ends_with(name, ".so");
}

bool module_is_generated(const struct trace *trace, const struct module *module) {
    if (module->facts.kind == MODULE_JIT || module_is_injected(trace, module))
        return true;
    const char *name = text_base_name(trace_text(trace, module->facts.path));
    return module->facts.kind == MODULE_IMPORTED &&
           (text_starts_with(name, "[JIT]") ||
            (text_starts_with(name, "perf-") && text_ends_with(name, ".map")));
}
