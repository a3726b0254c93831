#include "formats/text/demangled.h"

#include "libtrace/base/memory.h"

static struct span without_clones(struct span name) {
    for (const char *open;
         span_ends_with(name, "]") && (open = memrchr(name.at, '[', name.size));) {
        struct span before = span_between(name.at, open);
        if (!span_starts_with(span_between(open, span_end(name)), "[clone .") ||
            !span_cut_suffix(&before, " "))
            break;
        name = before;
    }
    return name;
}

static const char *const qualifiers[] = {" const", " volatile", " &&", " &"};

static struct span without_qualifiers(struct span name) {
    for (size_t i = LENGTH(qualifiers); i--;)
        span_cut_suffix(&name, qualifiers[i]);
    return name;
}

// As in the scope of a lambda: "f() const::".
static bool qualifies_scope(struct span text) {
    for (size_t i = 0; i < LENGTH(qualifiers); i++)
        span_cut_prefix(&text, qualifiers[i]);
    return span_starts_with(text, "::");
}

// The type ends at the last space outside brackets. An operator's name may hold both, so the search
// stops there.
static struct span without_return_type(struct span function) {
    const char *start = function.at;
    size_t groups = 0, angles = 0;
    for (const char *at = function.at; at < span_end(function); at++) {
        struct span rest = span_between(at, span_end(function));
        bool is_outside = !groups && !angles;
        if (is_outside && span_starts_with(rest, "operator") && (at == start || at[-1] == ':'))
            break;
        if (is_outside && *at == ' ' && !qualifies_scope(rest))
            start = at + 1;
        groups += *at == '(' || *at == '{';
        groups -= groups && (*at == ')' || *at == '}');
        angles += !groups && *at == '<';
        angles -= !groups && angles && *at == '>';
    }
    return span_between(start, span_end(function));
}

struct span demangled_shorten(struct span name) {
    struct span call = without_qualifiers(without_clones(name));
    const char *open = span_last_group(call);
    if (!open || open == name.at || is_space(open[-1]))
        return name;
    struct span function = span_between(name.at, open);
    if (span_ends_with(function, "operator"))
        return name;
    // Only a template has its return type in its symbol.
    bool is_template = span_ends_with(function, ">") && !span_find(function, " thunk to ");
    return is_template ? without_return_type(function) : function;
}
