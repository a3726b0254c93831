#include "libtrace/base/text.h"
#include "libtrace/model/trace.h"

// Where the number of the module with these facts is kept.
static module_id *slot_for(struct trace *trace, struct module_facts facts) {
    // The offsets in a kernel without an anchor are the addresses of one boot.
    if (facts.build_id && (facts.kind != MODULE_KERNEL || facts.anchor)) {
        facts.inode = facts.inode_generation = 0;
        facts.host = facts.kernel_release = facts.recording = 0;
    }
    uint32_t key = interner_add(&trace->module_keys, &facts, sizeof facts);
    return array_at(&trace->module_by_key, key);
}

module_id trace_add_module(struct trace *trace, struct module_facts facts) {
    module_id *id = slot_for(trace, facts);
    if (!*id) {
        struct module *module = NEW(struct module);
        module->facts = facts;
        if (facts.kind == MODULE_JIT)
            module->process = NEW(struct jit_process);
        *id = (module_id)trace->modules.count;
        array_push(&trace->modules, module);
    }
    return *id;
}

void trace_add_attempt(struct trace *trace, module_id module, struct attempt attempt) {
    const uint32_t key[] = {module, attempt.place, attempt.outcome, attempt.detail};
    uint32_t limit = interner_limit(&trace->attempt_keys);
    if (interner_add(&trace->attempt_keys, key, sizeof key) == limit)
        array_push(&trace_module(trace, module)->attempts, attempt);
}

string_id module_build_id(const struct module *module) {
    return module->facts.build_id ? module->facts.build_id : module->found_build_id;
}

bool module_is_kernel(const struct module *module) {
    enum module_kind kind = module->facts.kind;
    return kind == MODULE_KERNEL || kind == MODULE_KERNEL_MODULE || kind == MODULE_KERNEL_SYMBOL;
}

bool module_is_injected(const struct trace *trace, const struct module *module) {
    const char *name = text_base_name(trace_text(trace, module->facts.path));
    return text_starts_with(name, "jitted-") && text_ends_with(name, ".so");
}
