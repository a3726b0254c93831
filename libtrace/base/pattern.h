// A POSIX extended regular expression that may be absent. Zeroed, it is, and matches nothing.
#pragma once

#include <regex.h>

#include "libtrace/base/error.h"

struct pattern {
    const char *text; // NULL if absent
    regex_t compiled;
};

// The text outlives the pattern.
bool pattern_init(struct pattern *pattern, const char *text, struct error *error);
void pattern_deinit(struct pattern *pattern);

bool pattern_matches(const struct pattern *pattern, const char *text);
