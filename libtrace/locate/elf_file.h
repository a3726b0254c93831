// An open ELF file. It is mapped and holds no descriptor. Once open, all but `elf` may be read from
// any thread: libelf is not thread-safe, so whoever needs it elsewhere takes elf_file_handle.
#pragma once

#include <gelf.h>
#include <sys/stat.h>

#include "libtrace/base/array.h"
#include "libtrace/base/cursor.h"
#include "libtrace/base/error.h"
#include "libtrace/base/mapped_file.h"
#include "libtrace/model/reason.h"

struct elf_section {
    const char *name;
    GElf_Shdr header;
};

struct elf_file {
    char *path;
    struct stat status;        // zeroed for a file from memory
    struct mapped_file mapped; // zeroed for a file from memory
    struct cursor bytes;
    uint64_t member_offset; // of `bytes` in the file at `path`, if that is an archive
    char *build_id; // in lower-case hex; "" if it has none. A .debug_sup checksum counts as one
    GElf_Ehdr header;
    ARRAY(GElf_Phdr) segments;
    ARRAY(struct elf_section) sections; // by index
    Elf *elf;
    bool is_go; // it holds Go's runtime
};

// Returns NULL with REASON_ABSENT, REASON_UNREADABLE or REASON_NOT_ELF, and the detail in `error`.
struct elf_file *elf_file_open(const char *path, enum reason *outcome, struct error *error);

// That detail, for a file that does not even start as ELF does.
extern const char elf_file_other_kind[];

// The ELF file inside an uncompressed archive, such as an APK or a JAR, whose code is at an offset
// in the archive. NULL if there is none.
struct elf_file *elf_file_open_member(const char *path, uint64_t code_offset);

// Takes over `bytes`, which came from malloc, even when it fails. `name` becomes the path.
struct elf_file *elf_file_from_memory(const char *name, void *bytes, size_t size,
                                      struct error *error);

// Takes NULL too.
void elf_file_close(struct elf_file *file);

// Another libelf handle on the same bytes, for one thread. The caller gives it to elf_end.
Elf *elf_file_handle(const struct elf_file *file);

// The section of that name, if the file holds its content; else NULL.
const struct elf_section *elf_file_section(const struct elf_file *file, const char *name);

// A section's bytes as they are stored, which may be compressed. Empty for NULL.
struct cursor elf_file_section_bytes(const struct elf_file *file,
                                     const struct elf_section *section);

// The file that dwz has moved shared DWARF to, by .gnu_debugaltlink or .debug_sup. Returns its
// name, and its build ID, which is empty if there is no such file.
const char *elf_file_alternate(const struct elf_file *file, struct cursor *build_id);

// The address that the linker gave to the code at a file offset. Segments may share a page of the
// file, so this goes through the executable one. Not for a separate debug file: see binary.h.
bool elf_file_offset_to_address(const struct elf_file *file, uint64_t offset, uint64_t *address);

// The bytes from a linker address to the end of its segment. Empty if the file holds none there.
struct cursor elf_file_bytes_at(const struct elf_file *file, uint64_t address);

// False if the sections show that a linker address is not in code. Data may share its pages.
bool elf_file_may_be_code(const struct elf_file *file, uint64_t address);

// False if the file has shrunk since it was opened. Its lost pages then read as zeroes, so what was
// read from it is not to be trusted.
bool elf_file_is_intact(const struct elf_file *file);
