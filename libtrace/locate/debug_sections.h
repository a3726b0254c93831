// A file's DWARF sections, ready to read. libdw would inflate all of them, one after another, and
// knows neither relocations nor, before elfutils 0.189, zstd.
#pragma once

#include <elfutils/libdw.h>

#include "libtrace/base/pool.h"
#include "libtrace/locate/elf_file.h"

enum debug_section {
    DEBUG_INFO,
    DEBUG_ABBREV,
    DEBUG_STR,
    DEBUG_STR_OFFSETS,
    DEBUG_LINE,
    DEBUG_LINE_STR,
    DEBUG_ADDR,
    DEBUG_RANGES,
    DEBUG_RNGLISTS,
    DEBUG_TYPES,
    DEBUG_CU_INDEX,
    DEBUG_FRAME,
    DEBUG_SECTION_COUNT
};

// Sets of sections.
enum {
    DEBUG_FOR_LINES = (1 << DEBUG_FRAME) - 1,
    DEBUG_FOR_UNWINDING = 1 << DEBUG_FRAME,
    DEBUG_SPLIT = 1 << DEBUG_SECTION_COUNT, // their ".dwo" forms
};

struct debug_sections {
    struct cursor bytes[DEBUG_SECTION_COUNT]; // empty if absent, unwanted or damaged
    void *copies[DEBUG_SECTION_COUNT];
    uint16_t machine;
    bool split, damaged;
};

// Inflates on the pool, which may be NULL, and returns when all is done. Any thread may then read
// the sections, for as long as the file is open. A .ko gets the addresses of module_layout.h.
void debug_sections_init(struct debug_sections *sections, const struct elf_file *file,
                         unsigned wanted, struct pool *pool);
void debug_sections_deinit(struct debug_sections *sections);

// libdw over those bytes, for one thread. It knows no path, so it never opens a file by itself.
struct debug_handle {
    Dwarf *dwarf; // NULL if there is nothing that libdw can read
    Elf *elf;
    void *headers;
};

struct debug_handle debug_handle_open(const struct debug_sections *sections);
void debug_handle_close(struct debug_handle *handle);
