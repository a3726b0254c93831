// Names for generated code, from perf maps and jitdumps. For the trace's own thread.
#pragma once

#include "libtrace/symbolize/symbolizer.h"

struct jit_names *jit_names_create(struct trace *trace, const struct search_options *options,
                                   struct symbolizer *symbolizer);
void jit_names_destroy(struct jit_names *names);

// Says that time has passed, so a process that is still running may have added to its files.
// Returns whether any that was read or looked for has changed.
bool jit_names_refresh(struct jit_names *names);

// Settles what only the sample can tell, and gives it another stack and placement if need be: which
// code stood at an address at its time, and which addresses inside a file only the map names.
// Called for each sample whose thread has generated code.
void jit_names_refine(struct jit_names *names, struct sample *sample);

// Looks up locations in MODULE_JIT modules, and improves their findings.
void jit_names_run(struct jit_names *names, const location_id *locations, size_t count);

enum jit_code { JIT_CODE_UNLISTED, JIT_CODE_OTHER, JIT_CODE_PYTHON_TRAMPOLINE };

// For the unwinder: what the map says is at an address, and if it is listed, its extent.
enum jit_code jit_names_code_at(struct jit_names *names, module_id module, uint64_t address,
                                struct address_range *extent);
