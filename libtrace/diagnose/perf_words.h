// The command line of a recording, taken apart. trace-record stores its own so that perf's rules
// fit.
#pragma once

#include "libtrace/base/arena.h"
#include "libtrace/base/text.h"

struct perf_option {
    const char *name;  // in full, without dashes
    const char *word;  // as it is to be written
    const char *value; // the word after it, or NULL
};

struct perf_words {
    struct arena arena;
    struct text_list words;
    ARRAY(struct perf_option) options;
    bool is_own; // it is trace-record
    size_t next; // the first word that is not yet parsed; in the end, the program
};

// `command` starts zeroed. False if it is neither a `perf record` nor a `trace-record`.
bool perf_words_parse(struct perf_words *command, const char *recorded);
void perf_words_deinit(struct perf_words *command);

// `names` has spaces between them, or is NULL.
bool is_among(const char *name, const char *names);

// The last option with one of the names, or NULL.
const struct perf_option *perf_words_option(const struct perf_words *command, const char *names);

// "" if it has none.
const char *perf_option_value(const struct perf_option *option);

// Whether the program or one of its arguments is this word, or a path to it.
bool perf_words_program_has(const struct perf_words *command, const char *word);
