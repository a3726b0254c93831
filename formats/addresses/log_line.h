// What a line of a crash log says: a frame from glibc's backtrace_symbols, a sanitizer or a kernel.
#pragma once

#include "formats/text/span.h"

struct log_line {
    enum { LOG_OTHER, LOG_GLIBC, LOG_SANITIZER, LOG_KERNEL, LOG_KERNEL_HEADING } kind;
    struct span module;   // a path, a kernel module's name, or in a heading the kernel's release
    struct span build_id; // may be empty
    struct span function; // if it is not empty, `offset` counts from there
    uint64_t offset;
    uint64_t room;    // the kernel's size of the function
    uint64_t address; // glibc's, in memory
    bool is_return;
};

// `text` is without its end of line.
struct log_line log_line_parse(struct span text);
