#include "libtrace/unwind/generated_rule.h"

// A frame pointer stays right whatever a runtime's calls do to the stack pointer.
static void count_from_frame_pointer(const struct abi *abi, struct rule *rule) {
    for (size_t i = 0; i < rule->saved_count; i++)
        if (rule->saved[i].number == abi->frame_pointer && rule->saved[i].offset != INT32_MIN) {
            rule->cfa_register = abi->frame_pointer;
            rule->cfa_offset = -rule->saved[i].offset;
        }
}

struct rule generated_code_rule(struct providers *providers, const struct generated_code *code,
                                uint64_t address, bool is_return) {
    const struct abi *abi = providers->abi;
    uint64_t offset = address - code->extent.start;
    struct rule rule;
    if (cfi_find_loose_rule(abi, code->eh_frame, code->extent.end - code->extent.start, offset,
                            &rule)) {
        rule.flags |= RULE_OR_FRAME_POINTER;
        return rule;
    }
    if (!prologue_find_rule(&providers->prologues, abi, code->code, offset, &rule))
        return (struct rule){.kind = RULE_FRAME_POINTER};
    if (prologue_find_shape(&providers->prologues, abi, code->code, offset) == SHAPE_FRAMED)
        count_from_frame_pointer(abi, &rule);
    else if (is_return && rule.cfa_register == abi->stack_pointer &&
             rule.cfa_offset % CALL_ALIGNMENT)
        return (struct rule){.kind = RULE_FRAME_POINTER};
    rule.flags = RULE_GUESS | RULE_OR_FRAME_POINTER;
    return rule;
}
