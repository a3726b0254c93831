#include "libtrace/unwind/rulebook.h"

void rulebook_deinit(struct rulebook *book) {
    array_deinit(&book->by_location);
    interner_deinit(&book->rules);
    cfi_tables_deinit(&book->cfi);
}

void rulebook_reconsider(struct rulebook *book) {
    book->by_location.count = 0;
}

const struct rule *rulebook_add(struct rulebook *book, location_id location) {
    struct location known = *trace_location(book->trace, location);
    enum module_kind kind = trace_module(book->trace, known.facts.module)->facts.kind;
    struct rule rule = {.kind = RULE_MISSING};
    if (known.facts.module && (kind == MODULE_FILE || kind == MODULE_VDSO)) {
        const struct binary *binary = finder_find(book->finder, known.facts.module);
        uint64_t address;
        if (!binary_offset_to_address(binary, location_lookup_offset(&known), &address) ||
            !cfi_find_rule(&book->cfi, book->abi, binary, address, &rule))
            rule = (struct rule){.kind = RULE_MISSING, .flags = RULE_WANTS_FILE};
    }
    const struct rule *stored =
        interner_bytes(&book->rules, interner_add(&book->rules, &rule, rule_size(&rule)));
    *array_at(&book->by_location, location) = stored;
    return stored;
}
