#include "libtrace/unwind/rulebook.h"

#include "libtrace/unwind/go_runtime.h"
#include "libtrace/unwind/landmarks.h"

// A location in a file whose code we have.
struct site {
    module_id module;
    const struct binary *binary;
    uint64_t address;        // the linker's
    uint64_t lookup_address; // inside the instruction that the location stands for
};

static const struct rule *store(struct rulebook *book, const struct rule *rule) {
    return interner_bytes(&book->rules, interner_add(&book->rules, rule, rule_size(rule)));
}

static struct rule frame_pointer_rule(const struct abi *abi) {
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

static struct rule signal_frame_rule(const struct abi *abi) {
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

static bool find_trampoline_rule(struct rulebook *book, uint64_t size, uint64_t offset,
                                 struct rule *rule) {
    for (size_t i = 0; i < LENGTH(book->abi->python_trampolines); i++) {
        struct code_pattern code = book->abi->python_trampolines[i];
        if (code.size == size)
            return prologue_find_rule(&book->prologues, book->abi,
                                      cursor_over(code.bytes, code.size), offset, rule);
    }
    return false;
}

void rulebook_init(struct rulebook *book) {
    struct rule rule = frame_pointer_rule(book->abi);
    book->frame_pointer = store(book, &rule);
    rule = signal_frame_rule(book->abi);
    book->signal_frame = store(book, &rule);
    size_t size = book->abi->python_trampolines[0].size, in_call = size / 2;
    find_trampoline_rule(book, size, in_call, &rule);
    rule.flags = RULE_GUESS;
    book->python_trampoline = store(book, &rule);
}

void rulebook_deinit(struct rulebook *book) {
    array_deinit(&book->by_location);
    array_deinit(&book->landings);
    interner_deinit(&book->rules);
    cfi_tables_deinit(&book->cfi);
    prologues_deinit(&book->prologues);
}

void rulebook_reconsider(struct rulebook *book) {
    book->by_location.count = book->landings.count = 0;
}

static bool names_python(const struct trace *trace, string_id path) {
    return strstr(basename(trace_text(trace, path)), "python");
}

bool rulebook_is_in_python(const struct rulebook *book, location_id location) {
    const struct module *module =
        trace_module(book->trace, trace_location(book->trace, location)->facts.module);
    return names_python(book->trace, module->facts.path);
}

static bool runs_python(const struct trace *trace, const struct jit_process *process) {
    for (size_t i = 0; process && i < process->loaded.count; i++)
        if (names_python(trace, process->loaded.items[i]))
            return true;
    return false;
}

static struct rule generated_rule(struct rulebook *book, const struct location *location) {
    module_id module = location->facts.module;
    uint64_t address = location_lookup_offset(location);
    struct address_range extent;
    enum jit_code code = jit_names_code_at(book->jit_names, module, address, &extent);
    if (code == JIT_CODE_OTHER)
        return (struct rule){.kind = RULE_FRAME_POINTER};
    struct rule rule;
    if (code == JIT_CODE_PYTHON_TRAMPOLINE &&
        find_trampoline_rule(book, extent.end - extent.start, address - extent.start, &rule))
        return rule;
    // Only for trampolines does a map say anything about the stack.
    bool map_helps = code == JIT_CODE_UNLISTED &&
                     runs_python(book->trace, trace_module(book->trace, module)->process);
    return (struct rule){.kind = RULE_GENERATED, .flags = map_helps ? RULE_WANTS_FILE : 0};
}

// The dynamic loader's first instructions have no CFI. They end in _dl_start_user.
static bool is_process_entry(const struct site *site, const struct symbol *symbol) {
    const uint64_t longest_entry = 128;
    uint64_t entry = site->binary->code->header.e_entry;
    return site->lookup_address - entry < longest_entry && landmark_has_entry(site->binary->code) &&
           (!symbol || symbol->start == entry || strcmp(symbol->name, "_dl_start_user") == 0);
}

// For code without CFI.
static struct rule read_rule(struct rulebook *book, const struct site *site) {
    const struct elf_file *file = site->binary->code;
    uint64_t address = site->lookup_address;
    struct routine routine = landmark_stub_at(book->abi, file, address);
    if (!routine.code.left) {
        struct symbol symbol;
        bool is_named = symbolizer_symbol_at(book->symbolizer, site->module, address, &symbol);
        if (is_process_entry(site, is_named ? &symbol : NULL))
            return (struct rule){.kind = RULE_ROOT};
        // The cold part of a function is entered with the frame already made.
        if (is_named && !strstr(symbol.name, ".cold")) {
            routine.start = symbol.start;
            routine.code = cursor_range(elf_file_bytes_at(file, symbol.start), 0, symbol.size);
        }
    }
    struct rule rule;
    if (prologue_find_rule(&book->prologues, book->abi, routine.code, address - routine.start,
                           &rule) &&
        !__builtin_add_overflow(rule.cfa_offset, routine.pushed, &rule.cfa_offset))
        rule.flags = RULE_GUESS;
    else
        rule = (struct rule){.kind = RULE_FRAME_POINTER};
    if (!site->binary->debug)
        rule.flags |= RULE_WANTS_FILE;
    return rule;
}

// False if the module's file is missing, or is not for this architecture.
static bool find_site(struct rulebook *book, const struct location *location, struct site *site) {
    site->module = location->facts.module;
    site->binary = finder_find(book->finder, site->module);
    uint64_t offset = location_lookup_offset(location);
    const struct elf_file *file = site->binary->code ? site->binary->code : site->binary->debug;
    if (!file || file->header.e_machine != book->abi->machine ||
        !binary_offset_to_address(site->binary, trace_module(book->trace, site->module), offset,
                                  &site->lookup_address))
        return false;
    site->address = site->lookup_address + (location->facts.offset - offset);
    return true;
}

static bool find_go_rule(struct rulebook *book, const struct site *site, bool is_return,
                         struct rule *rule) {
    struct symbol symbol;
    return go_runtime_is_in(site->binary->code) &&
           symbolizer_symbol_at(book->symbolizer, site->module, site->lookup_address, &symbol) &&
           go_runtime_find_rule(symbol.name, is_return, rule);
}

static struct rule file_rule(struct rulebook *book, const struct location *location, bool is_vdso) {
    const struct abi *abi = book->abi;
    struct site site;
    struct rule rule = {0};
    bool is_found = find_site(book, location, &site);
    bool has_cfi =
        is_found && cfi_find_rule(&book->cfi, abi, site.binary, site.lookup_address, &rule);
    const struct elf_file *file = is_found ? site.binary->code : NULL;
    if (!file) {
        // The kernel builds its vdso with frame pointers.
        struct rule missing = {.kind = is_vdso ? RULE_FRAME_POINTER : RULE_MISSING,
                               .flags = RULE_WANTS_FILE};
        return has_cfi ? rule : missing;
    }
    bool is_return = location->facts.flags & LOCATION_RETURN;
    if (find_go_rule(book, &site, is_return, &rule))
        return rule;
    if (is_return && landmark_is_context_start(abi, file, site.address))
        return (struct rule){.kind = RULE_ROOT, .flags = RULE_UNCALLED};
    // Where AArch64's vdso has CFI for a signal frame, it leaves out the interrupted function.
    if ((!has_cfi || rule.flags & RULE_SIGNAL || (is_vdso && is_return)) &&
        landmark_is_sigreturn(abi, file, site.address))
        return signal_frame_rule(abi);
    if (!is_return && !rule.saved_count && landmark_is_after_clone(abi, file, site.address)) {
        rule = prologue_entry_rule(abi);
        rule.flags = RULE_AFTER_CLONE;
        return rule;
    }
    return has_cfi ? rule : read_rule(book, &site);
}

static enum module_kind kind_of(const struct rulebook *book, const struct location *location) {
    module_id module = location->facts.module;
    return module ? trace_module(book->trace, module)->facts.kind : MODULE_IMPORTED;
}

const struct rule *rulebook_add(struct rulebook *book, location_id location) {
    struct location known = *trace_location(book->trace, location);
    enum module_kind kind = kind_of(book, &known);
    struct rule rule = {.kind = RULE_MISSING};
    if (kind == MODULE_FILE || kind == MODULE_VDSO)
        rule = file_rule(book, &known, kind == MODULE_VDSO);
    else if (kind == MODULE_JIT)
        rule = generated_rule(book, &known);
    return *array_at(&book->by_location, location) = store(book, &rule);
}

static enum landing judge_landing(struct rulebook *book, location_id location) {
    struct location known = *trace_location(book->trace, location);
    enum module_kind kind = kind_of(book, &known);
    if (kind != MODULE_FILE && kind != MODULE_VDSO)
        return kind == MODULE_JIT ? LANDING_GOOD : LANDING_BAD;
    struct site site;
    bool is_found = find_site(book, &known, &site);
    if (!site.binary->code)
        return LANDING_FILE_MISSING;
    return is_found && (landmark_follows_call(book->abi, site.binary->code, site.address) ||
                        landmark_is_sigreturn(book->abi, site.binary->code, site.address))
               ? LANDING_GOOD
               : LANDING_BAD;
}

enum landing rulebook_landing(struct rulebook *book, location_id location) {
    uint8_t *landing = array_at(&book->landings, location);
    if (*landing == LANDING_UNASKED)
        *landing = (uint8_t)judge_landing(book, location);
    return *landing;
}
