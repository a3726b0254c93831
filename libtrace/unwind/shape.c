#include "libtrace/unwind/shape.h"

#include "libtrace/locate/function_extents.h"

static const struct saved_register *saved_frame_pointer(const struct abi *abi,
                                                        const struct rule *rule) {
    for (size_t i = 0; i < rule->saved_count; i++)
        if (rule->saved[i].number == abi->frame_pointer)
            return &rule->saved[i];
    return NULL;
}

// Without a symbol, the CFI tells where the function starts, and whether that is only a cold part.
static struct routine unnamed_routine(struct providers *providers, const struct file_site *site) {
    const struct binary *binary = site->code.binary;
    struct address_range extent;
    struct rule first, entry = prologue_entry_rule(providers->abi);
    if (!function_extents_around(binary->code, site->lookup_address, &extent) ||
        !cfi_find_rule(&providers->cfi, providers->abi, binary, extent.start, &first) ||
        first.cfa_register != entry.cfa_register ||
        first.return_register != entry.return_register ||
        saved_frame_pointer(providers->abi, &first))
        return (struct routine){0};
    return (struct routine){.start = extent.start,
                            .code = cursor_range(elf_file_bytes_at(binary->code, extent.start), 0,
                                                 extent.end - extent.start)};
}

static enum frame_shape shape_by_code(struct providers *providers, const struct file_site *site) {
    struct routine routine = providers_find_routine(providers, site);
    if (!routine.code.left)
        routine = unnamed_routine(providers, site);
    enum frame_shape shape = prologue_find_shape(
        &providers->prologues, providers->abi, routine.code, site->lookup_address - routine.start);
    return shape == SHAPE_ROOT ? SHAPE_UNKNOWN : shape;
}

// A rule that counts from the stack pointer does not say whether the frame pointer was set as well,
// as it is in Go, on AArch64 and in some assembly. Where it may have been, the code tells.
static enum frame_shape shape_by_offsets(struct providers *providers, const struct file_site *site,
                                         const struct rule *rule) {
    const struct abi *abi = providers->abi;
    const struct saved_register *saved = saved_frame_pointer(abi, rule);
    bool is_go = site->code.binary->code->is_go;
    if (rule->cfa_register == abi->frame_pointer && !(rule->flags & RULE_GUESS))
        return SHAPE_FRAMED;
    if (!saved && !is_go)
        return rule->return_register == NO_REGISTER ? SHAPE_FRAMELESS : SHAPE_LINKED;
    if (!is_go && (int64_t)saved->offset + WORD_SIZE != rule->return_offset)
        return SHAPE_REUSED;
    return shape_by_code(providers, site)
               ?: is_go || !abi->frame_record_is_on_top ? SHAPE_UNKNOWN
                                                        : SHAPE_REUSED;
}

// Whether the code from here on returns with the frame pointer as it is, which is then the
// caller's.
static bool is_past_frame(const struct abi *abi, struct cursor code) {
    enum { LONGEST_EPILOGUE = 32 };
    struct instruction next = {0};
    for (int i = 0; i < LONGEST_EPILOGUE && next.flow == FLOW_NEXT; i++) {
        if (!abi->decode(code, &next))
            return false;
        for (size_t each = 0; each < next.effect_count; each++)
            if (next.effects[each].kind != EFFECT_STORE &&
                next.effects[each].number == abi->frame_pointer)
                return false;
        cursor_take(&code, next.size);
    }
    return next.flow == FLOW_RETURN;
}

// musl's threads start in a function that keeps no frame, so a chain stops short of its caller,
// clone. Its name is a common one, but it never returns.
static bool is_musl_thread_start(struct providers *providers, const struct file_site *site) {
    enum { LONGEST = 256 };
    struct routine routine = providers_find_routine(providers, site);
    if (!routine.name || routine.code.left > LONGEST ||
        (strcmp(routine.name, "start") != 0 && strcmp(routine.name, "start_c11") != 0))
        return false;
    struct instruction next = {0};
    while (next.flow != FLOW_RETURN && providers->abi->decode(routine.code, &next))
        cursor_take(&routine.code, next.size);
    return next.flow != FLOW_RETURN;
}

enum frame_shape shape_find(struct providers *providers, const struct file_site *site) {
    const struct elf_file *file = site->code.binary->code;
    if (!site->is_placed || !file)
        return SHAPE_UNKNOWN;
    struct rule rule = providers_find_rule(providers, site);
    if (rule.flags & RULE_UNCALLED)
        return landmark_is_context_start(providers->abi, file, site->address) ? SHAPE_CONTEXT_START
                                                                              : SHAPE_UNCALLED;
    if (rule.kind == RULE_ROOT || rule.flags & RULE_OR_ROOT ||
        (rule.flags & RULE_GUESS && is_musl_thread_start(providers, site)))
        return SHAPE_ROOT;
    // The function that a signal stopped is in no frame record.
    if (rule.flags & RULE_SIGNAL)
        return SHAPE_FRAMELESS;
    enum frame_shape shape = rule.kind == RULE_OFFSETS ? shape_by_offsets(providers, site, &rule)
                                                       : shape_by_code(providers, site);
    if (shape == SHAPE_UNKNOWN &&
        is_past_frame(providers->abi, elf_file_bytes_at(file, site->address)))
        return SHAPE_FRAMELESS;
    return shape;
}
