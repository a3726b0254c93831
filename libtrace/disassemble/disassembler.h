// Machine code as text, for x86-64 and AArch64 on any host. Whoever links this needs capstone.
#pragma once

#include "libtrace/base/buffer.h"
#include "libtrace/model/snapshot.h"
#include "libtrace/unwind/instruction.h"

struct decoded {
    size_t size; // at least 1
    enum flow flow;
    bool is_known;   // it has a text, and not just bytes
    bool has_target; // a direct call or jump
    uint64_t target;
    uint64_t slot; // the address from which an indirect call or jump takes its target; or 0
};

// NULL for ARCH_OTHER, or if capstone was built without the architecture.
struct disassembler *disassembler_create(enum architecture architecture, bool intel_syntax);

// Takes NULL too.
void disassembler_destroy(struct disassembler *disassembler);

// Decodes the instruction that `code`, which is not empty, starts with, and adds its text.
// One that capstone does not know has its true size all the same, and its bytes for a text.
struct decoded disassembler_decode(struct disassembler *disassembler, struct cursor code,
                                   uint64_t address, struct buffer *text);
