// Decides which perf map, jitdump and trace-python log are a process's. What is known of a process
// grows as its recording is read, so a file that is turned down may be taken later.
#pragma once

#include "libtrace/jit/jit_places.h"

struct jit_chosen_files {
    const struct jit_file *map, *dump, *log; // NULL if there is none
    enum reason missing;                     // of FAMILY_NAME, for when there is none
    bool timed;                              // the dump's times are on the recording's clock
};

struct jit_search *jit_search_create(struct trace *trace, const struct search_options *options);
void jit_search_destroy(struct jit_search *search);

// Looks at the disk again if a recording may be live. Returns whether any chosen files have
// changed.
bool jit_search_refresh(struct jit_search *search);

// The process's own files. Cheap while nothing new is known of it.
struct jit_chosen_files jit_search_chosen(struct jit_search *search, module_id module);

// A number that changes when the chosen files of any process do.
uint32_t jit_search_epoch(const struct jit_search *search);

// Writes the places that were tried, and the file that was taken, into the module.
void jit_search_report(struct jit_search *search, module_id module);

// The process that this one was forked from, if it inherited generated code; else 0.
module_id jit_search_parent(const struct jit_search *search, module_id module);

// The previous and the next process or image of the recording that has the same pid, and so the
// same map path; or 0.
module_id jit_search_predecessor(struct jit_search *search, module_id module);
module_id jit_search_successor(struct jit_search *search, module_id module);

// Whether the process itself, and not an ancestor, made the address executable.
bool jit_search_has_mapped(struct jit_search *search, module_id module, uint64_t address);

// How many entries of an ancestor's map can be from before the fork. After it, both sides tend to
// get the same addresses for new code, so the first entry in memory that this one mapped is later.
uint32_t jit_search_inherited_entries(struct jit_search *search, module_id module,
                                      const struct jit_file *map);
