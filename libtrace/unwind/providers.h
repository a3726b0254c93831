// Where the rule for a site in a file comes from: an ordered table of providers, of which the first
// that answers wins. Also the rules that hold whatever the file.
#pragma once

#include "libtrace/unwind/cfi.h"
#include "libtrace/unwind/landmarks.h"
#include "libtrace/unwind/prologue.h"
#include "libtrace/unwind/unwind_info.h"

// What the providers of one architecture share. Set the first two fields, and zero the rest.
struct providers {
    const struct abi *abi;
    const struct unwind_info *info;
    struct cfi_tables cfi;
    struct prologues prologues;
};

void providers_deinit(struct providers *providers);

// A site in a module that has a binary.
struct file_site {
    module_id module;
    struct module_code code;
    bool is_return;
    bool is_placed;          // a file of this architecture gave it the two addresses
    uint64_t address;        // the linker's
    uint64_t lookup_address; // inside the instruction that the site stands for
};

struct rule providers_find_rule(struct providers *providers, const struct file_site *site);

// The stub or the function that holds a placed site. Its code is empty if its start is not known.
struct routine providers_find_routine(const struct providers *providers,
                                      const struct file_site *site);

struct rule frame_pointer_rule(const struct abi *abi);
struct rule signal_frame_rule(const struct abi *abi);
