// Rules for generated code that its process has described, in a jitdump or to trace-python.
#pragma once

#include "libtrace/unwind/providers.h"

// By its unwind record, or else by its instructions, or else by the frame pointer. `address` is
// inside an instruction of the code.
struct rule generated_code_rule(struct providers *providers, const struct generated_code *code,
                                uint64_t address, bool is_return);
