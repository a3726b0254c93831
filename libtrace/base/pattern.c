#include "libtrace/base/pattern.h"

#include <stddef.h>

bool pattern_init(struct pattern *pattern, const char *text, struct error *error) {
    int code = regcomp(&pattern->compiled, text, REG_EXTENDED | REG_NOSUB);
    if (code)
        regerror(code, &pattern->compiled, error->message, sizeof error->message);
    pattern->text = code ? NULL : text;
    return !code;
}

void pattern_deinit(struct pattern *pattern) {
    if (pattern->text)
        regfree(&pattern->compiled);
    pattern->text = NULL;
}

bool pattern_matches(const struct pattern *pattern, const char *text) {
    return pattern->text && regexec(&pattern->compiled, text, 0, NULL, 0) == 0;
}
