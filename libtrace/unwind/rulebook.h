// The unwind rule for each site, worked out once.
#pragma once

#include "libtrace/unwind/providers.h"
#include "libtrace/unwind/python_lines.h"
#include "libtrace/unwind/sites.h"

// Whether a guess may take a site for a return address: a call instruction must come before it.
enum return_site {
    RETURN_SITE_UNASKED,
    RETURN_SITE_GOOD,
    RETURN_SITE_BAD,
    RETURN_SITE_FILE_MISSING
};

// The rules of one architecture.
struct rulebook {
    const struct abi *abi; // NULL for an architecture that cannot be unwound
    struct sites *sites;
    struct providers providers;

    // What may be tried where nothing is known.
    const struct rule *frame_pointer, *signal_frame, *python_trampoline, *own_trampoline;
    ARRAY(const struct rule *) by_site;
    ARRAY(uint8_t) return_sites;    // by site
    ARRAY(uint8_t) shapes;          // by site: 1 + its shape, or 0
    ARRAY(uint8_t) python_verdicts; // by module
    ARRAY(struct cursor) codes;     // by site; `at` is NULL until it is asked for
    struct python_lines python_lines;
    struct interner rules; // most sites share a few, which keeps them in the CPU's cache
};

// All three outlive the book.
void rulebook_init(struct rulebook *book, const struct abi *abi, const struct unwind_info *info,
                   struct sites *sites);
void rulebook_deinit(struct rulebook *book);

// Forgets what it concluded from missing files.
void rulebook_reconsider(struct rulebook *book);

const struct rule *rulebook_add(struct rulebook *book, site_id id);

// The book owns the rule.
static inline const struct rule *rulebook_rule(struct rulebook *book, site_id site) {
    if (site < book->by_site.count && book->by_site.items[site])
        return book->by_site.items[site];
    return rulebook_add(book, site);
}

enum return_site rulebook_return_site(struct rulebook *book, site_id site);

bool rulebook_follows_indirect_call(struct rulebook *book, site_id id);
bool rulebook_lacks_call(struct rulebook *book, struct location_facts facts);

// The second remembers its answers.
enum frame_shape rulebook_find_shape(struct rulebook *book, struct location_facts facts);
enum frame_shape rulebook_shape(struct rulebook *book, site_id site);

// The bytes from the site on. Empty if its file is not at hand.
struct cursor rulebook_code_at(struct rulebook *book, site_id id);

// Whether the module is a Python interpreter's file, or what trace-python loads into one.
bool rulebook_is_python(struct rulebook *book, module_id module);

// Whether it is the generated code of a process that has such a file.
bool rulebook_is_generated(struct rulebook *book, module_id module);

// Where the bytecode pointer is at a site, if that is in Python's evaluation loop; else NULL.
const struct holders *rulebook_holders(struct rulebook *book, struct place place);
