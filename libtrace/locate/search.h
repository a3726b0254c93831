// The inside of the finder: the search for one module's files. This part judges a candidate and
// keeps the record; places.c, kernel.c and fetch.c say where to look.
#pragma once

#include "libtrace/locate/build_id.h"
#include "libtrace/locate/candidate.h"
#include "libtrace/locate/directory_index.h"
#include "libtrace/locate/finder.h"

struct symbol_path {
    char *directory;
    struct directory_index index;
    bool is_indexed, is_bundle, is_file;
};

// Modules that were recorded with one build ID, and have a file at their path.
struct relatives {
    module_id *items;
    size_t count, capacity;
};

struct elf_files {
    struct elf_file **items;
    size_t count, capacity;
};

struct finder {
    struct trace *trace;
    const struct search_options *options;
    ARRAY(struct symbol_path) symbol_paths;
    char *sysroot;                   // without a final slash; NULL if there is none
    char *perf_cache;                // ~/.debug; NULL without a home
    ARRAY(struct search *) searches; // by module
    struct interner file_keys;       // what copies of one file have in common
    ARRAY(struct elf_files) files;   // by number in file_keys
    struct interner binaries;
    struct interner related_ids;
    ARRAY(struct relatives) relatives; // by number in related_ids
    size_t modules_related;
    struct map kernel_by_release; // among the first `modules_sifted` modules; see kernel.c
    size_t modules_sifted;
    struct downloads *downloads; // NULL until the first fetch
};

struct search {
    struct finder *finder;
    module_id id;
    struct module *module;
    char *path;       // as recorded, without " (deleted)"
    bool was_deleted; // already when it was mapped

    struct binary found;
    const struct binary *published;
    unsigned content;     // of all the files accepted
    unsigned parts_given; // a bit for each part_file that came in a stream
    size_t relatives_tried, modules_seen;

    // Where the code and the debug file were found, as the paths that their links start from.
    struct origin {
        const char *root; // NULL for this machine's
        char *path;
    } code_origin, debug_origin;
    const char *live_root; // of the container in which the module is still in use, or NULL

    // What a candidate must have: the module's build ID, or that of its dwz file.
    const char *build_id;
    bool wants_alternate;
    struct build_id alternate_id;
    uint32_t link_crc;
    size_t attempt_count;
};

// How a candidate may be accepted while there is no build ID to go by, and what its place means.
enum candidacy {
    BY_LINK_CRC = 1,
    BY_INODE = 2,
    BY_PATH = 4,
    BY_USER = 8,
    AT_OWN_PATH = 16, // what is wrong with it is why the module has no file
    IF_PRESENT = 32,  // its absence is not worth an attempt
    AS_TWIN = 64,     // by loading the same bytes as the code that was found
    AS_MAPPED = 128,  // a running process has it where the module was
};

static inline const char *search_text(const struct search *search, string_id id) {
    return trace_text(search->finder->trace, id);
}

// Whether no further file could add anything.
bool search_is_done(const struct search *search);

// Tries the file at a path, which is inside `root` unless that is NULL. `how` is a set of `enum
// candidacy`. Does nothing once the search is done. Returns the outcome.
enum reason search_try(struct search *search, const char *root, unsigned how, const char *format,
                       ...) __attribute__((format(printf, 4, 5)));

// Takes over a file that is known to be right, and records the attempt.
void search_accept(struct search *search, const char *place, struct elf_file *file,
                   enum trust trust);

void search_record(struct search *search, const char *place, enum reason outcome,
                   const char *detail);

// Goes by this build ID from now on, if the module has none.
void search_adopt_build_id(struct search *search, const char *id, enum trust trust);

// Turns to the dwz file that the debug file names, if it is not found yet, and returns that name.
// search_publish turns back.
const char *search_turn_to_alternate(struct search *search);

// Hands out what has been found, and writes it into the module.
void search_publish(struct search *search);

// places.c
void places_search(struct search *search);
void places_search_alternate(struct search *search);

// kernel.c
void kernel_try_own_vdso(struct search *search);
void kernel_search_listing(struct search *search);
