#include "libtrace/unwind/rulebook.h"

#include "libtrace/unwind/generated_rule.h"
#include "libtrace/unwind/shape.h"

enum python_verdict { PYTHON_UNASKED, IS_PYTHON, IS_GENERATED, IS_OTHER };

static const struct rule *store(struct rulebook *book, const struct rule *rule) {
    return interner_bytes(&book->rules, interner_add(&book->rules, rule, rule_size(rule)));
}

static bool find_trampoline_rule(struct rulebook *book, uint64_t size, uint64_t offset,
                                 struct rule *rule) {
    for (size_t i = 0; i < LENGTH(book->abi->python_trampolines); i++) {
        struct code_pattern code = book->abi->python_trampolines[i];
        if (code.size == size)
            return prologue_find_rule(&book->providers.prologues, book->abi,
                                      cursor_over(code.bytes, code.size), offset, rule);
    }
    return false;
}

// The rule while the trampoline makes its call.
static const struct rule *trampoline_guess(struct rulebook *book, struct code_pattern pattern) {
    struct cursor code = cursor_over(pattern.bytes, pattern.size);
    struct instruction instruction;
    while (book->abi->decode(code, &instruction) && instruction.flow != FLOW_CALL)
        cursor_take(&code, instruction.size);
    struct rule rule = {0};
    find_trampoline_rule(book, pattern.size, pattern.size - code.left, &rule);
    rule.flags = RULE_GUESS;
    return store(book, &rule);
}

void rulebook_init(struct rulebook *book, const struct abi *abi, const struct unwind_info *info,
                   struct sites *sites) {
    *book = (struct rulebook){.abi = abi, .sites = sites, .providers = {.abi = abi, .info = info}};
    if (!abi)
        return;
    struct rule rule = frame_pointer_rule(book->abi);
    book->frame_pointer = store(book, &rule);
    rule = signal_frame_rule(book->abi);
    book->signal_frame = store(book, &rule);
    book->python_trampoline = trampoline_guess(book, abi->python_trampolines[0]);
    book->own_trampoline = trampoline_guess(book, abi->python_trampolines[1]);
}

void rulebook_deinit(struct rulebook *book) {
    array_deinit(&book->by_site);
    array_deinit(&book->return_sites);
    array_deinit(&book->shapes);
    array_deinit(&book->codes);
    array_deinit(&book->python_verdicts);
    python_lines_deinit(&book->python_lines);
    interner_deinit(&book->rules);
    providers_deinit(&book->providers);
}

void rulebook_reconsider(struct rulebook *book) {
    book->by_site.count = book->return_sites.count = book->shapes.count = book->codes.count = 0;
    book->python_verdicts.count = book->python_lines.by_site.count = 0;
}

static enum python_verdict verdict_on(struct rulebook *book, module_id module) {
    const struct unwind_info *info = book->providers.info;
    if (module < book->python_verdicts.count && book->python_verdicts.items[module])
        return book->python_verdicts.items[module];
    if (!sites_may_learn(book->sites))
        return IS_OTHER;
    return *array_at(&book->python_verdicts, module) =
               !info->is_python(info->context, module)       ? IS_OTHER
               : info->code_of(info->context, module).binary ? IS_PYTHON
                                                             : IS_GENERATED;
}

bool rulebook_is_python(struct rulebook *book, module_id module) {
    return verdict_on(book, module) == IS_PYTHON;
}

bool rulebook_is_generated(struct rulebook *book, module_id module) {
    return verdict_on(book, module) == IS_GENERATED;
}

static struct rule generated_rule(struct rulebook *book, struct location_facts facts) {
    const struct unwind_info *info = book->providers.info;
    uint64_t address = location_facts_lookup_offset(facts);
    struct generated_code code = info->generated_at(info->context, facts.module, address);
    if (code.kind == GENERATED_OTHER)
        return generated_code_rule(&book->providers, &code, address, facts.flags & LOCATION_RETURN);
    struct rule rule;
    if (code.kind == GENERATED_PYTHON_TRAMPOLINE &&
        find_trampoline_rule(book, code.extent.end - code.extent.start, address - code.extent.start,
                             &rule))
        return rule;
    // A perf map helps a walk only in Python, where it shows which code is a trampoline.
    bool map_helps =
        code.kind == GENERATED_UNLISTED && info->is_python(info->context, facts.module);
    return (struct rule){.kind = RULE_GENERATED, .flags = map_helps ? RULE_WANTS_FILE : 0};
}

// Of a module without a binary, only `code` says anything.
static struct file_site locate_site(struct rulebook *book, struct location_facts facts) {
    const struct unwind_info *info = book->providers.info;
    struct file_site site = {.module = facts.module,
                             .code = info->code_of(info->context, facts.module),
                             .is_return = facts.flags & LOCATION_RETURN};
    const struct binary *binary = site.code.binary;
    const struct elf_file *file = binary ? binary->code ?: binary->debug : NULL;
    site.is_placed =
        file && file->header.e_machine == book->abi->machine &&
        binary_offset_to_address(binary, site.code.fixed_bias,
                                 location_facts_lookup_offset(facts) - site.code.member_offset,
                                 &site.lookup_address);
    site.address = site.lookup_address + site.is_return;
    return site;
}

const struct rule *rulebook_add(struct rulebook *book, site_id id) {
    static const struct rule none = {.kind = RULE_MISSING};
    if (!sites_may_learn(book->sites))
        return &none;
    struct location_facts facts = sites_facts(book->sites, id);
    struct file_site site = locate_site(book, facts);
    struct rule rule = {.kind = RULE_MISSING};
    if (site.code.binary)
        rule = providers_find_rule(&book->providers, &site);
    else if (site.code.kind == MODULE_JIT)
        rule = generated_rule(book, facts);
    return *array_at(&book->by_site, id) = store(book, &rule);
}

static enum return_site judge_return_site(struct rulebook *book, site_id id) {
    struct file_site site = locate_site(book, sites_facts(book->sites, id));
    if (!site.code.binary)
        return site.code.kind == MODULE_JIT ? RETURN_SITE_GOOD : RETURN_SITE_BAD;
    const struct elf_file *file = site.code.binary->code;
    if (!file)
        return site.code.binary->missing == REASON_FILE_NOT_ELF ? RETURN_SITE_GOOD
                                                                : RETURN_SITE_FILE_MISSING;
    return site.is_placed && (landmark_follows_call(book->abi, file, site.address) ||
                              landmark_is_sigreturn(book->abi, file, site.address) ||
                              landmark_is_context_start(book->abi, file, site.address))
               ? RETURN_SITE_GOOD
               : RETURN_SITE_BAD;
}

enum return_site rulebook_return_site(struct rulebook *book, site_id site) {
    if (site < book->return_sites.count && book->return_sites.items[site])
        return book->return_sites.items[site];
    if (!sites_may_learn(book->sites))
        return RETURN_SITE_BAD;
    return *array_at(&book->return_sites, site) = (uint8_t)judge_return_site(book, site);
}

bool rulebook_follows_indirect_call(struct rulebook *book, site_id id) {
    if (!sites_may_learn(book->sites))
        return false;
    struct file_site site = locate_site(book, sites_facts(book->sites, id));
    return site.is_placed && site.code.binary->code &&
           landmark_follows_indirect_call(book->abi, site.code.binary->code, site.address);
}

bool rulebook_lacks_call(struct rulebook *book, struct location_facts facts) {
    struct file_site site = locate_site(book, facts);
    return site.is_placed && site.code.binary->code &&
           !landmark_follows_call(book->abi, site.code.binary->code, site.address);
}

enum frame_shape rulebook_find_shape(struct rulebook *book, struct location_facts facts) {
    struct file_site site = locate_site(book, facts);
    return site.code.binary ? shape_find(&book->providers, &site) : SHAPE_UNKNOWN;
}

enum frame_shape rulebook_shape(struct rulebook *book, site_id site) {
    if (site < book->shapes.count && book->shapes.items[site])
        return book->shapes.items[site] - 1U;
    if (!sites_may_learn(book->sites))
        return SHAPE_UNKNOWN;
    enum frame_shape shape = rulebook_find_shape(book, sites_facts(book->sites, site));
    *array_at(&book->shapes, site) = (uint8_t)(1 + shape);
    return shape;
}

struct cursor rulebook_code_at(struct rulebook *book, site_id id) {
    if (id < book->codes.count && book->codes.items[id].at)
        return book->codes.items[id];
    if (!sites_may_learn(book->sites))
        return cursor_over(NULL, 0);
    struct file_site site = locate_site(book, sites_facts(book->sites, id));
    struct cursor code = site.is_placed && site.code.binary->code
                             ? elf_file_bytes_at(site.code.binary->code, site.address)
                             : cursor_over(NULL, 0);
    return *array_at(&book->codes, id) = code.at ? code : cursor_over("", 0);
}

const struct holders *rulebook_holders(struct rulebook *book, struct place place) {
    struct python_lines *lines = &book->python_lines;
    if (!rulebook_is_python(book, place.module))
        return NULL;
    if (place.site < lines->by_site.count && lines->by_site.items[place.site].is_asked)
        return lines->by_site.items[place.site].holders;
    if (!sites_may_learn(book->sites))
        return NULL;
    struct file_site site = locate_site(book, sites_facts(book->sites, place.site));
    const struct holders *holders = python_lines_holders(lines, book->abi, &site);
    *array_at(&lines->by_site, place.site) = (struct site_holders){true, holders};
    return holders;
}
