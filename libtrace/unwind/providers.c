#include "libtrace/unwind/providers.h"

#include "libtrace/base/text.h"
#include "libtrace/unwind/go_runtime.h"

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
    if (!asked->file->is_go)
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
           !asked->file->is_go &&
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

struct routine providers_find_routine(const struct providers *providers,
                                      const struct file_site *site) {
    const struct elf_file *file = site->code.binary->code;
    const struct unwind_info *info = providers->info;
    struct routine routine = landmark_stub_at(providers->abi, file, site->lookup_address);
    struct symbol symbol;
    // The cold part of a function is entered with the frame already made.
    if (!routine.code.left &&
        info->symbol_at(info->context, site->module, site->lookup_address, &symbol) &&
        !strstr(symbol.name, ".cold"))
        routine = (struct routine){
            .start = symbol.start,
            .name = symbol.name,
            .code = cursor_range(elf_file_bytes_at(file, symbol.start), 0, symbol.size)};
    return routine;
}

// V8's builtins move their return address and their arguments about, which misleads a reading of
// the prologue. But V8 walks its own stacks by the frame pointer, so that is right at every call.
static bool is_v8_builtin(const struct question *asked) {
    struct symbol symbol;
    return find_symbol(asked, &symbol) && text_starts_with(symbol.name, "Builtins_") &&
           strcmp(symbol.name, "Builtins_JSEntry") != 0;
}

static bool from_v8_builtin(const struct question *asked, struct rule *rule) {
    *rule = (struct rule){.kind = RULE_FRAME_POINTER};
    return asked->site->is_return && is_v8_builtin(asked);
}

static bool from_prologue(const struct question *asked, struct rule *rule) {
    struct routine routine = providers_find_routine(asked->providers, asked->site);
    bool is_marked = prologue_find_shape(&asked->providers->prologues, asked->abi, routine.code,
                                         asked->site->lookup_address - routine.start) == SHAPE_ROOT;
    bool has_rule = prologue_find_rule(&asked->providers->prologues, asked->abi, routine.code,
                                       asked->site->lookup_address - routine.start, rule) &&
                    !__builtin_add_overflow(rule->cfa_offset, routine.pushed, &rule->cfa_offset);
    // musl's clone pops more than it pushed: the new thread is on another stack.
    if (is_marked && (!has_rule || rule->cfa_offset < prologue_entry_rule(asked->abi).cfa_offset))
        *rule = (struct rule){.kind = RULE_ROOT};
    else
        rule->flags = RULE_GUESS | wants_debug_file(asked) | (is_marked ? RULE_OR_ROOT : 0) |
                      (is_v8_builtin(asked) ? RULE_OR_FRAME_POINTER : 0);
    return has_rule || is_marked;
}

static bool from_frame_pointer(const struct question *asked, struct rule *rule) {
    *rule = (struct rule){.kind = RULE_FRAME_POINTER, .flags = wants_debug_file(asked)};
    return true;
}

// The first five know places where CFI is absent or misleads. The last one always answers.
static bool (*const in_order[])(const struct question *asked, struct rule *rule) = {
    from_go_runtime, from_context_start, from_signal_return, from_planted_return,
    from_clone,      from_cfi,           from_process_entry, from_v8_builtin,
    from_prologue,   from_frame_pointer,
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
