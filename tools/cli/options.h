// A command's options as one table, which gives its parsing, its --help and its completions.
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "libtrace/base/pattern.h"
#include "libtrace/base/text.h"

enum option_kind {
    OPTION_FLAG,    // bool
    OPTION_TEXT,    // const char *
    OPTION_LIST,    // struct text_list; it may be repeated
    OPTION_NUMBER,  // unsigned
    OPTION_PERCENT, // double, not negative; a "%" may follow
    OPTION_PATTERN, // struct pattern
    OPTION_CHOICE,  // unsigned: the index of one of the words in `value`
};

// A table ends with a zeroed row. A target keeps its value unless the option is given.
struct option_row {
    const char *name;
    enum option_kind kind;
    void *target;
    const char *value; // "FILE", "DIR" and so on; for a choice "first|second"; NULL for a flag
    const char *help;
    char letter;
};

struct command {
    const char *name;
    const char *operands; // as in "[FILE...]"
    const char *summary;  // a sentence or two
    const char *example;
    const struct option_row *options;
    bool runs_a_command; // options end at the first operand
};

// Parses the command's own options, and `shared` ones, which may be NULL. It handles --help and
// --version, and exits on bad usage. Returns the index in argv of the first operand.
int options_parse(const struct command *command, const struct option_row *shared, int argc,
                  char **argv);

// Frees what the lists and patterns of a table hold.
void options_deinit(const struct option_row *rows);
