#include "libtrace/model/names.h"

#include <ctype.h>

#include "libtrace/base/text.h"
#include "libtrace/model/demangle.h"

// What compilers append to a piece or a copy of a function, each followed by a number. Outlined
// bodies such as "main._omp_fn.0" are functions of their own, and are not listed.
static const char *const numbered_tails[] = {
    ".isra",  ".constprop", ".part",   ".cold",       ".lto_priv",    ".llvm",
    ".clone", ".__uniq",    ".__part", ".localalias", ".specialized",
};
static const char *const bare_tails[] = {".cold", ".localalias"};

static size_t without_any(const char *name, size_t size, const char *const *tails, size_t count) {
    for (size_t i = 0; i < count; i++) {
        size_t tail = strlen(tails[i]);
        if (size > tail && memcmp(name + size - tail, tails[i], tail) == 0)
            return size - tail;
    }
    return size;
}

static size_t without_one_tail(const char *name, size_t size) {
    size_t digits = size;
    while (digits && isdigit((unsigned char)name[digits - 1]))
        digits--;
    if (digits == size || digits < 2 || name[digits - 1] != '.')
        return without_any(name, size, bare_tails, LENGTH(bare_tails));
    size_t dot = digits - 1;
    size_t rest = without_any(name, dot, numbered_tails, LENGTH(numbered_tails));
    // "f.2" is a renamed static function, but Go's "runtime.init.2" is a whole name.
    return rest < dot || !memchr(name, '.', dot) ? rest : size;
}

static size_t without_tails(const char *name, size_t size) {
    for (size_t rest; (rest = without_one_tail(name, size)) < size;)
        size = rest;
    return size;
}

// The size of what precedes "@VERSION", "@@VERSION" or "@plt".
static size_t without_version(const char *symbol) {
    const char *at = strchr(symbol, '@');
    if (!at || at == symbol || !at[1])
        return strlen(symbol);
    for (const char *c = at; *c; c++)
        if (!isalnum((unsigned char)*c) && !strchr("@_.-+", *c))
            return strlen(symbol);
    return (size_t)(at - symbol);
}

// libiberty leaves the arguments on what a thunk or a transaction clone leads to.
static void drop_arguments(struct buffer *out, size_t start) {
    const char *text = out->items + start;
    const char *close = memrchr(text, ')', out->count - start);
    if (!close)
        return;
    size_t depth = 0;
    for (const char *c = close; c > text; c--) {
        depth += *c == ')';
        if (*c == '(' && --depth == 0) {
            out->count = (size_t)(c - out->items);
            return;
        }
    }
}

static bool add_short_cxx(struct buffer *out, const char *name, size_t size) {
    const char *dot = memchr(name, '.', size);
    size_t mangled = dot ? (size_t)(dot - name) : size, start = out->count;
    if (!demangle_cxx(out, name, mangled, false))
        return false;
    if ((text_starts_with(name, "_ZT") && strchr("hvc", name[3])) || text_starts_with(name, "_ZGT"))
        drop_arguments(out, start);
    buffer_add(out, name + mangled, size - mangled);
    return true;
}

static bool add_short_d(struct buffer *out, const char *name, size_t size) {
    size_t start = out->count;
    if (!demangle_d(out, name, size))
        return false;
    // Only qualifiers such as " const" follow the arguments. A template's end in ").name".
    const char *close = memrchr(out->items + start, ')', out->count - start);
    if (close && !memchr(close, '.', (size_t)(out->items + out->count - close)))
        drop_arguments(out, start);
    return true;
}

void name_add_short(struct buffer *out, const char *symbol) {
    size_t size = without_tails(symbol, without_version(symbol));
    if (!demangle_rust(out, symbol, size, false) && !add_short_cxx(out, symbol, size) &&
        !add_short_d(out, symbol, size) && !demangle_ocaml(out, symbol, size))
        buffer_add(out, symbol, size);
    if (text_ends_with(symbol + size, "@plt"))
        buffer_add_text(out, "@plt");
}

void name_add_whole(struct buffer *out, const char *symbol) {
    size_t unversioned = without_version(symbol), bare = without_tails(symbol, unversioned);
    if (demangle_rust(out, symbol, bare, true) || demangle_d(out, symbol, bare) ||
        demangle_ocaml(out, symbol, bare))
        symbol += bare;
    else if (demangle_cxx(out, symbol, unversioned, true))
        symbol += unversioned;
    buffer_add_text(out, symbol);
}

bool name_may_be_ada(const char *symbol) {
    return (islower((unsigned char)*symbol) && strstr(symbol, "__")) ||
           text_starts_with(symbol, "_ada_");
}

bool name_add_ada(struct buffer *out, const char *symbol) {
    size_t size = without_tails(symbol, without_version(symbol));
    if (!demangle_ada(out, symbol, size))
        return false;
    if (text_ends_with(symbol + size, "@plt"))
        buffer_add_text(out, "@plt");
    return true;
}
