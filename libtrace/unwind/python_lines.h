// Finds a Python frame's place in its bytecode. The evaluation loop's frame has a pointer into it,
// and the frame of trace-python's trampoline, which called the loop, has its start.
#pragma once

#include "libtrace/unwind/holders.h"
#include "libtrace/unwind/providers.h"

// The loops of the interpreters that have been met, all of one architecture. Zeroed, it is empty.
struct python_lines {
    ARRAY(struct evaluator *) evaluators; // NULL for a file without one
    struct map number_by_file;            // 1 + the index
    ARRAY(struct site_holders {
        bool is_asked;
        const struct holders *holders;
    }) by_site;
};

void python_lines_deinit(struct python_lines *lines);

// NULL for a site outside the loop. Valid as long as `lines`.
const struct holders *python_lines_holders(struct python_lines *lines, const struct abi *abi,
                                           const struct file_site *site);

// What a frame of the loop says. Zeroed, it is no such frame.
struct bytecode_pointer {
    enum { POINTER_NONE, POINTER_FOUND, POINTER_LOST, POINTER_OF_UNKNOWN_BUILD } kind;
    uint64_t first, last;
};

struct bytecode_pointer python_lines_pointer(const struct holders *holders,
                                             const struct snapshot *frame);

// The start of the bytecode, if the frame is that of such a trampoline in its call; else 0.
uint64_t python_lines_bytecode(const struct abi *abi, const struct snapshot *frame);

// As in model/bytecode_place.h.
uint32_t python_lines_place(struct bytecode_pointer pointer, uint64_t bytecode);
