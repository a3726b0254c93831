#include "libtrace/unwind/go_runtime.h"

#include "libtrace/base/text.h"

// From runtime/asm_ARCH.s, sys_linux_ARCH.s and time_linux_amd64.s of Go 1.19.
static const struct {
    const char *name;
    enum rule_kind in_call, elsewhere;
} functions[] = {
    {"gogo", RULE_OTHER_STACK, RULE_OTHER_STACK},
    {"racecall", RULE_OTHER_STACK, RULE_OTHER_STACK},
    {"runtime.asmcgocall", RULE_OTHER_STACK, RULE_OTHER_STACK},
    {"runtime.cgocallback", RULE_OTHER_STACK, RULE_OTHER_STACK},
    {"runtime.mcall", RULE_OTHER_STACK, RULE_OTHER_STACK},
    {"runtime.morestack", RULE_OTHER_STACK, RULE_OTHER_STACK},
    {"runtime.nanotime1", RULE_OTHER_STACK, RULE_OTHER_STACK},
    {"runtime.systemstack", RULE_OTHER_STACK, RULE_OTHER_STACK},
    {"runtime.walltime", RULE_OTHER_STACK, RULE_OTHER_STACK},
    {"time.now", RULE_OTHER_STACK, RULE_OTHER_STACK},
    // These align the stack for C, and keep a frame pointer.
    {"runtime.asmcgocall_no_g", RULE_FRAME_POINTER, RULE_MISSING},
    {"runtime.callCgoMmap", RULE_FRAME_POINTER, RULE_MISSING},
    {"runtime.callCgoMunmap", RULE_FRAME_POINTER, RULE_MISSING},
    {"runtime.callCgoSigaction", RULE_FRAME_POINTER, RULE_MISSING},
    {"runtime.sigfwd", RULE_FRAME_POINTER, RULE_MISSING},
    // Only the new thread makes calls from clone.
    {"runtime.clone", RULE_ROOT, RULE_OTHER_STACK},
    {"runtime.rt0_go", RULE_ROOT, RULE_ROOT},
};

bool go_runtime_find_rule(const char *symbol, bool is_return, struct rule *rule) {
    for (size_t i = 0; i < LENGTH(functions); i++) {
        if (!text_starts_with(symbol, functions[i].name))
            continue;
        const char *tail = symbol + strlen(functions[i].name);
        if (*tail && strcmp(tail, ".abi0") != 0)
            continue;
        enum rule_kind kind = is_return ? functions[i].in_call : functions[i].elsewhere;
        bool starts_scheduler = is_return && (text_starts_with(symbol, "runtime.mcall") ||
                                              text_starts_with(symbol, "runtime.morestack"));
        *rule = (struct rule){.kind = (uint8_t)kind, .flags = starts_scheduler ? RULE_OR_ROOT : 0};
        return true;
    }
    return false;
}

// Go keeps no registers across calls, and on AArch64 has the return address at the bottom of a
// frame.
struct rule go_runtime_frame_rule(const struct abi *abi, const struct go_frame *frame) {
    // The kernel's signal frame lies beyond sigtramp, though Go does not follow it.
    if (frame->is_root && strcmp(frame->function, "runtime.sigtramp") != 0)
        return (struct rule){.kind = RULE_ROOT};
    if (frame->moves_stack || frame->size > INT32_MAX - WORD_SIZE)
        return (struct rule){.kind = RULE_OTHER_STACK};
    bool has_link = abi->link_register != NO_REGISTER;
    return (struct rule){.kind = RULE_OFFSETS,
                         .cfa_register = abi->stack_pointer,
                         .cfa_offset = frame->size + (has_link ? 0 : WORD_SIZE),
                         .return_register =
                             has_link && !frame->size ? abi->link_register : NO_REGISTER,
                         .return_offset = has_link ? -frame->size : -WORD_SIZE,
                         .lost = register_bit(abi->link_register)};
}
