#include "libtrace/unwind/providers.h"

#include "libtrace/unwind/go_runtime.h"
#include "libtrace/unwind/landmarks.h"

// What each provider is asked. The site is placed, and the file holds its code.
struct question {
    struct providers *providers;
    const struct abi *abi;
    const struct file_site *site;
    const struct elf_file *file;
    const struct rule *cfi; // NULL if no CFI covers the site
};

void providers_deinit(struct providers *providers) {
    cfi_tables_deinit(&providers->cfi);
    prologues_deinit(&providers->prologues);
}

struct rule frame_pointer_rule(const struct abi *abi) {
    struct rule rule = {.kind = RULE_OFFSETS,
                        .flags = RULE_GUESS,
                        .cfa_register = abi->frame_pointer,
                        .cfa_offset = 2 * WORD_SIZE,
                        .return_register = NO_REGISTER,
                        .return_offset = -WORD_SIZE,
                        .lost = abi->frame_record_is_on_top ? ~register_bit(abi->stack_pointer)
                                                            : UINT32_MAX};
    rule_save(&rule, abi->frame_pointer, -2 * WORD_SIZE);
    return rule;
}

struct rule signal_frame_rule(const struct abi *abi) {
    struct rule rule = {.kind = RULE_OFFSETS,
                        .flags = RULE_SIGNAL,
                        .cfa_register = abi->stack_pointer,
                        .return_register = NO_REGISTER,
                        .return_offset = abi->signal_pc};
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (abi->signal_registers[number])
            rule_save(&rule, number, abi->signal_registers[number]);
    return rule;
}

static bool find_symbol(const struct question *asked, struct symbol *symbol) {
    const struct unwind_info *info = asked->providers->info;
    return info->symbol_at(info->context, asked->site->module, asked->site->lookup_address, symbol);
}

static bool from_go_runtime(const struct question *asked, struct rule *rule) {
    const struct unwind_info *info = asked->providers->info;
    const struct file_site *site = asked->site;
    struct symbol symbol;
    struct go_frame frame;
    if (!go_runtime_is_in(asked->file))
        return false;
    if (!info->go_frame_at(info->context, site->module, site->lookup_address, &frame))
        return find_symbol(asked, &symbol) &&
               go_runtime_find_rule(symbol.name, site->is_return, rule);
    if (!go_runtime_find_rule(frame.function, site->is_return, rule))
        *rule = go_runtime_frame_rule(asked->abi, &frame);
    return true;
}

static bool from_context_start(const struct question *asked, struct rule *rule) {
    *rule = (struct rule){.kind = RULE_ROOT, .flags = RULE_UNCALLED};
    return asked->site->is_return &&
           landmark_is_context_start(asked->abi, asked->file, asked->site->address);
}

// It overrules the CFI of AArch64's vdso, which leaves out the interrupted function.
static bool from_signal_return(const struct question *asked, struct rule *rule) {
    const struct file_site *site = asked->site;
    bool is_possible = !asked->cfi || asked->cfi->flags & RULE_SIGNAL ||
                       (site->code.kind == MODULE_VDSO && site->is_return);
    if (!is_possible || !landmark_is_sigreturn(asked->abi, asked->file, site->address))
        return false;
    *rule = signal_frame_rule(asked->abi);
    return true;
}

// A coroutine's first function returns to the start of another, or into hand-written code such as
// Boost's make_fcontext. Go does the same at preemptions, which are no roots.
static bool from_planted_return(const struct question *asked, struct rule *rule) {
    const struct file_site *site = asked->site;
    const struct unwind_info *info = asked->providers->info;
    struct symbol symbol;
    *rule = (struct rule){.kind = RULE_ROOT, .flags = RULE_UNCALLED};
    return site->is_return && !landmark_follows_call(asked->abi, asked->file, site->address) &&
           !go_runtime_is_in(asked->file) &&
           info->symbol_at(info->context, site->module, site->address, &symbol) &&
           (symbol.start == site->address || !asked->cfi);
}

static bool from_clone(const struct question *asked, struct rule *rule) {
    if (asked->site->is_return || (asked->cfi && asked->cfi->saved_count) ||
        !landmark_is_after_clone(asked->abi, asked->file, asked->site->address))
        return false;
    *rule = prologue_entry_rule(asked->abi);
    rule->flags = RULE_AFTER_CLONE;
    return true;
}

static bool from_cfi(const struct question *asked, struct rule *rule) {
    if (asked->cfi)
        *rule = *asked->cfi;
    return asked->cfi;
}

// The dynamic loader's first instructions have no CFI. They end in _dl_start_user.
static bool from_process_entry(const struct question *asked, struct rule *rule) {
    const uint64_t longest_entry = 128;
    uint64_t entry = asked->file->header.e_entry, address = asked->site->lookup_address;
    struct symbol symbol;
    *rule = (struct rule){.kind = RULE_ROOT};
    return address - entry < longest_entry && landmark_has_entry(asked->file) &&
           !landmark_stub_at(asked->abi, asked->file, address).code.left &&
           (!find_symbol(asked, &symbol) || symbol.start == entry ||
            strcmp(symbol.name, "_dl_start_user") == 0);
}

// A debug file may have the CFI or the symbol that a guess had to do without.
static uint8_t wants_debug_file(const struct question *asked) {
    return asked->site->code.binary->debug ? 0 : RULE_WANTS_FILE;
}

// Its code is empty if its start is not known.
static struct routine routine_of(const struct question *asked) {
    struct routine routine = landmark_stub_at(asked->abi, asked->file, asked->site->lookup_address);
    struct symbol symbol;
    // The cold part of a function is entered with the frame already made.
    if (!routine.code.left && find_symbol(asked, &symbol) && !strstr(symbol.name, ".cold")) {
        routine.start = symbol.start;
        routine.code = cursor_range(elf_file_bytes_at(asked->file, symbol.start), 0, symbol.size);
    }
    return routine;
}

static enum frame_shape shape_by_code(const struct question *asked) {
    struct routine routine = routine_of(asked);
    return prologue_find_shape(&asked->providers->prologues, asked->abi, routine.code,
                               asked->site->lookup_address - routine.start);
}

static bool from_prologue(const struct question *asked, struct rule *rule) {
    struct routine routine = routine_of(asked);
    bool is_marked = shape_by_code(asked) == SHAPE_ROOT;
    bool has_rule = prologue_find_rule(&asked->providers->prologues, asked->abi, routine.code,
                                       asked->site->lookup_address - routine.start, rule) &&
                    !__builtin_add_overflow(rule->cfa_offset, routine.pushed, &rule->cfa_offset);
    // musl's clone pops more than it pushed: the new thread is on another stack.
    if (is_marked && (!has_rule || rule->cfa_offset < prologue_entry_rule(asked->abi).cfa_offset))
        *rule = (struct rule){.kind = RULE_ROOT};
    else
        rule->flags = RULE_GUESS | wants_debug_file(asked) | (is_marked ? RULE_OR_ROOT : 0);
    return has_rule || is_marked;
}

static bool from_frame_pointer(const struct question *asked, struct rule *rule) {
    *rule = (struct rule){.kind = RULE_FRAME_POINTER, .flags = wants_debug_file(asked)};
    return true;
}

// The first five know places where CFI is absent or misleads. The last one always answers.
static bool (*const in_order[])(const struct question *asked, struct rule *rule) = {
    from_go_runtime, from_context_start, from_signal_return, from_planted_return, from_clone,
    from_cfi,        from_process_entry, from_prologue,      from_frame_pointer,
};

struct rule providers_find_rule(struct providers *providers, const struct file_site *site) {
    const struct binary *binary = site->code.binary;
    struct rule cfi = {0}, rule = {0};
    bool has_cfi = site->is_placed && cfi_find_rule(&providers->cfi, providers->abi, binary,
                                                    site->lookup_address, &cfi);
    if (binary->missing == REASON_FILE_NOT_ELF)
        return (struct rule){.kind = RULE_FRAME_POINTER};
    if (!site->is_placed || !binary->code) {
        // The kernel builds its vdso with frame pointers.
        rule.kind = site->code.kind == MODULE_VDSO ? RULE_FRAME_POINTER : RULE_MISSING;
        rule.flags = RULE_WANTS_FILE;
        return has_cfi ? cfi : rule;
    }
    const struct question asked = {providers, providers->abi, site, binary->code,
                                   has_cfi ? &cfi : NULL};
    for (size_t i = 0; !in_order[i](&asked, &rule); i++)
        continue;
    return rule;
}

static const struct saved_register *saved_frame_pointer(const struct abi *abi,
                                                        const struct rule *rule) {
    for (size_t i = 0; i < rule->saved_count; i++)
        if (rule->saved[i].number == abi->frame_pointer)
            return &rule->saved[i];
    return NULL;
}

// CFI that counts from the stack pointer does not say whether the frame pointer was set as well, as
// it is in Go and on AArch64. Where it may have been, the code tells.
static enum frame_shape shape_by_offsets(const struct question *asked, const struct rule *rule) {
    const struct abi *abi = asked->abi;
    const struct saved_register *saved = saved_frame_pointer(abi, rule);
    bool is_go = go_runtime_is_in(asked->file);
    if (rule->cfa_register == abi->frame_pointer && !(rule->flags & RULE_GUESS))
        return SHAPE_FRAMED;
    if (!saved && !is_go)
        return rule->return_register == NO_REGISTER ? SHAPE_FRAMELESS : SHAPE_LINKED;
    bool may_be_record = is_go || (int64_t)saved->offset + WORD_SIZE == rule->return_offset;
    enum frame_shape shape = may_be_record ? shape_by_code(asked) : SHAPE_REUSED;
    if (shape != SHAPE_UNKNOWN && shape != SHAPE_ROOT)
        return shape;
    return is_go || !abi->frame_record_is_on_top ? SHAPE_UNKNOWN : SHAPE_REUSED;
}

// Whether the code from here on returns with the frame pointer as it is, which is then the
// caller's.
static bool is_past_frame(const struct question *asked) {
    enum { LONGEST_EPILOGUE = 32 };
    struct cursor code = elf_file_bytes_at(asked->file, asked->site->address);
    struct instruction next = {0};
    for (int i = 0; i < LONGEST_EPILOGUE && next.flow == FLOW_NEXT; i++) {
        if (!asked->abi->decode(code, &next))
            return false;
        for (size_t each = 0; each < next.effect_count; each++)
            if (next.effects[each].kind != EFFECT_STORE &&
                next.effects[each].number == asked->abi->frame_pointer)
                return false;
        cursor_take(&code, next.size);
    }
    return next.flow == FLOW_RETURN;
}

enum frame_shape providers_find_shape(struct providers *providers, const struct file_site *site) {
    const struct elf_file *file = site->code.binary->code;
    if (!site->is_placed || !file)
        return SHAPE_UNKNOWN;
    const struct question asked = {providers, providers->abi, site, file, NULL};
    struct rule rule = providers_find_rule(providers, site);
    if (rule.kind == RULE_ROOT || rule.flags & RULE_OR_ROOT)
        return !(rule.flags & RULE_UNCALLED) ? SHAPE_ROOT
               : landmark_is_context_start(providers->abi, file, site->address)
                   ? SHAPE_CONTEXT_START
                   : SHAPE_UNCALLED;
    // The function that a signal stopped is in no frame record.
    if (rule.flags & RULE_SIGNAL)
        return SHAPE_FRAMELESS;
    enum frame_shape shape =
        rule.kind == RULE_OFFSETS ? shape_by_offsets(&asked, &rule) : shape_by_code(&asked);
    if (shape != SHAPE_UNKNOWN && shape != SHAPE_ROOT)
        return shape;
    return is_past_frame(&asked) ? SHAPE_FRAMELESS : SHAPE_UNKNOWN;
}
