// Rules from call frame information: .eh_frame, and .debug_frame where that has none.
#pragma once

#include "libtrace/base/map.h"
#include "libtrace/locate/binary.h"
#include "libtrace/unwind/rule.h"

// The CFI of the files that have been asked about, which outlive it. Zeroed, it is empty.
struct cfi_tables {
    ARRAY(struct cfi_table) tables;
    struct map table_by_file;
    ARRAY(struct Dwarf_Frame_s *) frames; // of each RULE_EXPRESSIONS
};

void cfi_tables_deinit(struct cfi_tables *tables);

// The rule at a linker address, valid as long as the tables. False if no CFI covers it.
bool cfi_find_rule(struct cfi_tables *tables, const struct abi *abi, const struct binary *binary,
                   uint64_t address, struct rule *rule);

// The rule at an offset in generated code of that size, by an .eh_frame that a jitdump has for it.
// False unless it is a RULE_OFFSETS.
bool cfi_find_loose_rule(const struct abi *abi, struct cursor eh_frame, uint64_t code_size,
                         uint64_t offset, struct rule *rule);

// Turns a frame into its caller by a RULE_EXPRESSIONS.
enum step cfi_step(const struct abi *abi, const struct rule *rule, struct snapshot *frame);
