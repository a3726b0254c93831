// Which of an annotation's functions to show.
#pragma once

#include "libtrace/annotate/annotation.h"
#include "libtrace/base/pattern.h"
#include "libtrace/base/text.h"

enum criterion { BY_FUNCTION, BY_FILE, BY_MODULE, CRITERION_COUNT };

// A function must match one pattern of each kind that has any.
struct function_choice {
    struct text_list patterns[CRITERION_COUNT]; // regular expressions, globs and globs
    unsigned top;                               // 0 for no limit
    bool with_callers; // also functions without samples of their own, as with any pattern

    ARRAY(struct pattern) expressions;
};

struct chosen_functions {
    const struct annotated_function **items; // in order of rank
    size_t count, capacity;
    size_t left_out; // by `top`
};

// False if a pattern is malformed. It is to be given to function_choice_deinit either way.
bool function_choice_compile(struct function_choice *choice, struct error *error);
void function_choice_deinit(struct function_choice *choice);

bool function_choice_has_patterns(const struct function_choice *choice);

// False if there are patterns and nothing matches them; the error then offers the nearest names.
bool function_choice_apply(const struct function_choice *choice,
                           const struct annotation *annotation, struct chosen_functions *chosen,
                           struct error *error);

// Whether a fifth of the event's samples are under a line of the user's own Python.
bool profile_suits_own_python(const struct trace *trace, const struct profile *profile,
                              event_id event);
