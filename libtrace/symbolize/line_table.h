// One unit's line table. libdw sorts the rows of all its sequences together, which takes long and
// mixes those of functions that the linker discarded with the real ones.
#pragma once

#include "libtrace/base/buffer.h"
#include "libtrace/locate/debug_sections.h"
#include "libtrace/symbolize/unit_query.h"

struct line_file {
    const char *name;
    uint64_t directory;
};

struct line_table {
    struct cursor program, operand_counts;
    uint8_t instruction_size, line_range, opcode_base;
    int8_t line_base;
    const char *unit_directory;
    ARRAY(struct line_file) directories, files;
};

// `alternate` is the dwz file's, and may be empty. `unit_directory` may be NULL.
// False if the table is damaged; it is to be given to line_table_deinit either way.
bool line_table_init(struct line_table *table, const struct debug_sections *sections,
                     const struct debug_sections *alternate, uint64_t offset,
                     const char *unit_directory);
void line_table_deinit(struct line_table *table);

// The second reads what the first adds, and points into it. It is false if that is malformed.
void line_table_save(const struct line_table *table, struct buffer *out);
bool line_table_restore(struct line_table *table, struct cursor *bytes);

// Sets `has_row`, `file` and `line` of the queries that the table covers.
void line_table_find(const struct line_table *table, struct address_range code,
                     struct unit_queries queries);

// Adds the path of a file, joined with its directories. Nothing for a number that is not listed.
void line_table_add_path(const struct line_table *table, uint64_t file, struct buffer *path);
