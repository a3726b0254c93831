// An object file that LLVM has compiled and loaded in a process. Its section headers have the
// addresses that it was loaded at.
#pragma once

#include "libtrace/symbolize/debug_info.h"

struct jit_object {
    ARRAY(struct object_function {
        const char *name;
        uint64_t address;        // in the process
        uint64_t object_address; // for jit_object_lines
        struct cursor code;
    }) functions;

    struct elf_file *file;
    struct binary binary;
    struct debug_info *debug; // opened when lines are first asked for
};

// Copies the bytes. NULL if they are no object file.
struct jit_object *jit_object_create(struct cursor bytes);
void jit_object_destroy(struct jit_object *object);

// Valid until the next call. The pool outlives the object.
struct debug_answer jit_object_lines(struct jit_object *object, uint64_t object_address,
                                     struct pool *pool);
