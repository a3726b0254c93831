// A line of the input that addr2line and llvm-symbolizer take: [CODE|DATA|FRAME] [MODULE] ADDRESS.
#pragma once

#include "formats/text/span.h"

struct request {
    enum { REQUEST_INVALID, REQUEST_CODE, REQUEST_DATA, REQUEST_FRAME } kind;
    struct span line;
    struct span path, build_id; // both empty for the default module
    struct span function;       // if it is not empty, `address` counts from there
    uint64_t address;
};

// Numbers are hex. As llvm-symbolizer they are as in C, and no function may stand in their place.
struct request request_parse(struct span line, bool as_llvm);
