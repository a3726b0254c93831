// The files that were found for a module.
#pragma once

#include "libtrace/base/padding.h"
#include "libtrace/locate/elf_file.h"
#include "libtrace/model/module.h"

// Modules with one build ID share a binary. It never changes once it has been handed out, so any
// thread may read it: when a download adds a file, the finder hands out another.
// One file may fill several roles, and any may be NULL.
ASSERT_NO_PADDING
struct binary {
    const struct elf_file *code;      // holds the instructions and .eh_frame
    const struct elf_file *symbols;   // holds a .symtab
    const struct elf_file *debug;     // holds .debug_info or .debug_frame
    const struct elf_file *alternate; // the dwz file that `debug` refers to
    const char *kallsyms;             // for the kernel and its modules: the path of a listing
    enum reason missing;              // of FAMILY_NAME, when nothing was found
    uint32_t has_damaged_copy;        // a download that might have had the names was damaged
};
END_NO_PADDING

struct symbol {
    const char *name;
    uint64_t start, size; // `start` is a linker address
};

// What Go's own table says of the frame at one instruction.
struct go_frame {
    const char *function;
    int32_t size;     // how far the stack pointer is below where it was on entry
    bool is_root;     // Go's own stack traces end here
    bool moves_stack; // the function sets the stack pointer in a way that `size` does not follow
};

// The linker address of the code at an offset in a MODULE_FILE or MODULE_VDSO, whose facts give
// `fixed_bias`. A separate debug file has lost its file offsets, so with only such a file this
// fails unless they can be worked out from its segments.
bool binary_offset_to_address(const struct binary *binary, uint64_t fixed_bias, uint64_t offset,
                              uint64_t *address);

// Whether binary_offset_to_address works for all of the code.
bool binary_knows_layout(const struct binary *binary);
