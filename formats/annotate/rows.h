// What is shown of a function, row by row, for the terminal and the page to lay out.
#pragma once

#include "formats/annotate/annotated.h"

#define LEAST_PERCENT 0.005 // a smaller share is shown as "<0.01%", and not as nothing

enum row_kind {
    ROW_HEADING, // a file or a body of code
    ROW_REMARK,  // what is missing, and what to do
    ROW_GAP,     // something was left out
    ROW_LINE,    // of source; without the source its text is "file:line"
    ROW_ORIGIN,  // the source line of the instructions that follow
    ROW_INSTRUCTION,
};

// Its texts are printable UTF-8.
struct row {
    enum row_kind kind;
    struct cost cost;
    const char *label; // a line number, an address, or "file:line"
    const char *text;
    const char *file; // with `line`, where a line or an instruction is from; else NULL
    uint32_t line;
    location_id instruction;          // its own
    bool is_foreign;                  // an instruction of the code around an inlined function
    const struct source_file *source; // under the heading of a file
};

// Zeroed, it is empty.
struct rows {
    struct row *items;
    size_t count, capacity;
    struct arena texts;
    struct buffer draft;
};

void rows_deinit(struct rows *rows);

// These add the rows of the chosen function with that index.
void rows_add_source(struct rows *rows, const struct annotated *annotated, size_t index);
void rows_add_instructions(struct rows *rows, const struct annotated *annotated, size_t index);

// How hot a row is in its function: from 0, for no samples, to HOTTEST.
enum { HOTTEST = 4 };
unsigned row_heat(const struct row *row, const struct annotated_function *function);

// For the two above: a printable copy of the formatted text, which lasts as long as the rows.
const char *rows_format(struct rows *rows, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
const char *rows_source_line(struct rows *rows, const struct source_file *source, uint32_t line);
void rows_add_remark(struct rows *rows, const char *text);
void rows_add_missing_source(struct rows *rows, const struct source_file *source);

// The frame whose line an instruction is shown under, or NULL.
const struct frame *instruction_frame(const struct annotated *annotated,
                                      const struct listed_instruction *instruction);
