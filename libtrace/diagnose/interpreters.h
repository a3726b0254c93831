// Finds the stacks whose innermost function is hidden in an interpreter other than CPython. Zeroed
// but for the trace, it is ready.
#pragma once

#include "libtrace/diagnose/runtime.h"

struct interpreter_reader {
    const struct trace *trace;
    ARRAY(uint8_t) verdicts;                // by location
    ARRAY(const struct runtime *) runtimes; // by module; c_language for none
    struct map memo;
};

void interpreter_reader_deinit(struct interpreter_reader *reader);

// The interpreter's module, or 0.
module_id interpreter_reader_read(struct interpreter_reader *reader, struct stack stack);
