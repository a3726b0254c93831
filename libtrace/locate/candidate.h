// Opening a file that may be a module's, and telling what it is good for.
#pragma once

#include "libtrace/locate/elf_file.h"

enum content {
    HAS_CODE = 1,
    HAS_SYMTAB = 2,
    HAS_MINI_SYMTAB = 4, // MiniDebugInfo
    HAS_DWARF = 8,
    HAS_DWARF_STRINGS = 16, // which may be all that a dwz file has
    HAS_DEBUG_FRAME = 32,
    HAS_EH_FRAME = 64,
};

// Like elf_file_open, but it unpacks a compressed kernel module, and refuses a file that is cut
// short, which would pass for a stripped one.
struct elf_file *candidate_open(const char *path, enum reason *outcome, struct error *error);

// The length of the name without its ".xz", ".zst" or ".gz", if that follows ".ko".
size_t candidate_unpacked_length(const char *name);

// A set of `enum content`; empty for NULL.
unsigned candidate_content(const struct elf_file *file);

// Words the content for an attempt, as "code, symbols, lines".
void candidate_describe(const struct elf_file *file, struct error *detail);

// Whether the file has the recorded build ID. If not, `detail` says which it has.
bool candidate_has_build_id(const struct elf_file *file, const char *id, struct error *detail);

// Whether both load the same bytes, as a program does before and after strip. Twins have the same
// size of code.
bool candidate_is_twin(const struct elf_file *file, const struct elf_file *other);
uint64_t candidate_code_size(const struct elf_file *file);
