// Names for generated code, from perf maps, jitdumps and the logs of trace-python. For the trace's
// own thread.
#pragma once

#include "libtrace/jit/jit_places.h"
#include "libtrace/symbolize/symbolizer.h"

struct jit_names *jit_names_create(struct trace *trace, const struct search_options *options,
                                   struct symbolizer *symbolizer, struct pool *pool);
void jit_names_destroy(struct jit_names *names);

// Says that time has passed, so a process that is still running may have added to its files.
// Returns whether any that was read or looked for has changed.
bool jit_names_refresh(struct jit_names *names);

// Settles what only the sample can tell, and gives it another stack and placement if need be: which
// code stood at an address at its time, and which addresses inside a file only the map names.
// Also gives it its thread under the name from `threading`.
// Called for each sample whose thread has generated code.
void jit_names_refine(struct jit_names *names, struct sample *sample);

// Looks up locations in MODULE_JIT modules, and improves their findings.
void jit_names_run(struct jit_names *names, const location_id *locations, size_t count);

// The bytes are empty if no file has them, and are valid until a refresh.
struct jit_body {
    struct address_range extent;
    struct cursor code; // from extent.start
    struct cursor eh_frame;
};

// The name that a map gives the code at an address, at no particular time, and that code's body.
// The name is empty if no map lists the address.
struct cursor jit_names_text_at(struct jit_names *names, module_id module, uint64_t address,
                                struct jit_body *body);

// The body of code that holds a location in a MODULE_JIT. For the line of another address in it,
// give jit_names_run a location with that offset and the same module and version.
bool jit_names_body(struct jit_names *names, location_id location, struct jit_body *body);

// A file that a module's names come from, or would.
struct jit_needed_file {
    const struct jit_file *found; // NULL if it was not found or not accepted
    char *target;                 // where the process wrote it
    char *bundled; // where it belongs in a bundle, relative to the bundle's directory
};

// Zeroed, it is empty.
struct jit_needed_files {
    struct jit_needed_file *items;
    size_t count, capacity;
};

// Adds the perf map and any jitdump or log of a MODULE_JIT and of the processes that it was forked
// from. A process with a jitdump is not expected to have a map too. `found` lives as long as
// `names`.
void jit_names_needed_files(struct jit_names *names, module_id module,
                            struct jit_needed_files *needed);
void jit_needed_files_deinit(struct jit_needed_files *needed);
