// The units that -gsplit-dwarf leaves out of a binary, in .dwo files or a .dwp package.
// libdw would look in fewer places, open whatever stands there, and read packages only from 0.191.
#pragma once

#include "libtrace/locate/debug_sections.h"
#include "libtrace/locate/finder.h"

struct split_package {
    struct elf_file *file;
    struct debug_sections sections;
};

// Where to look. Once the packages are loaded, any thread may open units.
struct split_search {
    const struct binary *binary;
    const struct search_options *options;
    const char *recorded_path;
    ARRAY(struct split_package) packages;
};

void split_search_load_packages(struct split_search *search, struct pool *pool);
void split_search_deinit(struct split_search *search);

struct split_unit {
    Dwarf_Die die;       // if `outcome` is REASON_FOUND
    enum reason outcome; // of FAMILY_ATTEMPT
    char *place;         // the file that `outcome` is about
    uint64_t id;
    const struct elf_file *file; // the .dwo file or the package that holds `die`
    struct split_package own;
    struct debug_handle handle;
};

bool unit_is_skeleton(Dwarf_Die *unit);

// Finds the unit whose ID the skeleton has. `sections` are the skeleton's. Close it either way.
bool split_unit_open(struct split_unit *unit, const struct split_search *search,
                     Dwarf_Die *skeleton, const struct debug_sections *sections);
void split_unit_close(struct split_unit *unit);
