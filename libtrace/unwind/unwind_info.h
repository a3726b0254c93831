// All that unwinding may ask about modules. It asks once for each distinct site and remembers the
// answer, so whatever implements this need not be quick, and may take a lock.
#pragma once

#include "libtrace/locate/binary.h"

// What a process has said of one body of its generated code. The bytes last until the next
// question.
struct generated_code {
    enum { GENERATED_UNLISTED, GENERATED_OTHER, GENERATED_PYTHON_TRAMPOLINE } kind;
    struct address_range extent;
    struct cursor code;     // empty unless it is at hand and makes its own frame
    struct cursor eh_frame; // may be empty. It counts addresses as if it lay after the code
};

struct module_code {
    enum module_kind kind;
    const struct binary *binary; // for a MODULE_FILE or a MODULE_VDSO; else NULL
    uint64_t fixed_bias, member_offset;
};

struct unwind_info {
    void *context;
    struct module_code (*code_of)(void *context, module_id module);
    // The function symbol that covers a linker address in a module that has a binary.
    bool (*symbol_at)(void *context, module_id module, uint64_t address, struct symbol *symbol);
    // False unless the code there is Go's.
    bool (*go_frame_at)(void *context, module_id module, uint64_t address, struct go_frame *frame);
    struct generated_code (*generated_at)(void *context, module_id module, uint64_t address);
    // Whether the module is one of Python's own files, or the generated code of a process that has
    // one.
    bool (*is_python)(void *context, module_id module);
    bool seeks_python_lines;
};
