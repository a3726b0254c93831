#include "libtrace/model/demangle.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <setjmp.h>

#include "libtrace/base/text.h"

// libiberty's own limit of 1024 bytes refuses real templates. Its stack grows with the size.
enum { MAX_MANGLED_SIZE = 8192, MAX_DEMANGLED_SIZE = 1 << 17, MAX_TREE_NODES = 1 << 17 };

typedef int demangler(const char *name, int options, demangle_callbackref add, void *argument);

struct output {
    struct buffer *buffer;
    size_t start;
    jmp_buf too_long;
};

// Back references let a short name stand for terabytes, and a callback has no other way to stop.
static void add_piece(const char *piece, size_t size, void *argument) {
    struct output *output = argument;
    if (output->buffer->count - output->start + size > MAX_DEMANGLED_SIZE)
        longjmp(output->too_long, 1);
    buffer_add(output->buffer, piece, size);
}

static bool run(demangler *demangle, struct buffer *out, const char *name, int options) {
    struct output output = {.buffer = out, .start = out->count};
    if (setjmp(output.too_long) == 0) {
        if (demangle(name, options, add_piece, &output) && out->count > output.start)
            return true;
    }
    out->count = output.start;
    return false;
}

static bool has_no_pair(const struct demangle_component *node) {
    switch (node->type) {
    case DEMANGLE_COMPONENT_NAME:
    case DEMANGLE_COMPONENT_OPERATOR:
    case DEMANGLE_COMPONENT_BUILTIN_TYPE:
    case DEMANGLE_COMPONENT_SUB_STD:
    case DEMANGLE_COMPONENT_CHARACTER:
    case DEMANGLE_COMPONENT_NUMBER:
    case DEMANGLE_COMPONENT_TEMPLATE_PARAM:
    case DEMANGLE_COMPONENT_FUNCTION_PARAM:
    case DEMANGLE_COMPONENT_UNNAMED_TYPE:
    case DEMANGLE_COMPONENT_FIXED_TYPE:
        return true;
    default:
        return false;
    }
}

// Counts the nodes as a walk meets them, shared ones each time. They all lie in one array, which
// tells a child from the number that some kinds of node keep in its place.
static bool tree_is_small(const struct demangle_component *root, const void *nodes, size_t count) {
    AUTO_ARRAY ARRAY(const struct demangle_component *) pending = {0};
    array_push(&pending, root);
    for (size_t met = 0; pending.count; met++) {
        const struct demangle_component *node = pending.items[--pending.count];
        uintptr_t offset = (uintptr_t)node - (uintptr_t)nodes;
        if (met > MAX_TREE_NODES)
            return false;
        if (offset >= count * sizeof *node || offset % sizeof *node || has_no_pair(node))
            continue;
        bool number_first = node->type == DEMANGLE_COMPONENT_CTOR ||
                            node->type == DEMANGLE_COMPONENT_DTOR ||
                            node->type == DEMANGLE_COMPONENT_EXTENDED_OPERATOR;
        bool number_second =
            node->type == DEMANGLE_COMPONENT_LAMBDA || node->type == DEMANGLE_COMPONENT_DEFAULT_ARG;
        if (!number_first)
            array_push(&pending, node->u.s_binary.left);
        if (!number_second)
            array_push(&pending, node->u.s_binary.right);
    }
    return true;
}

// The search for a parameter pack walks the whole tree and prints nothing meanwhile.
static bool packs_are_safe(const char *name, size_t size, int options) {
    if (!strstr(name, "Dp") && !strstr(name, "sp") && !strstr(name, "sZ") && !strstr(name, "sP"))
        return true;
    AUTO_FREE void *nodes = NULL;
    const struct demangle_component *root = cplus_demangle_v3_components(name, options, &nodes);
    return root && tree_is_small(root, nodes, 2 * size);
}

static bool copy_if_mangled(char *copy, const char *name, size_t size, const char *scheme) {
    size_t prefix = strlen(scheme);
    if (size <= prefix || size > MAX_MANGLED_SIZE || memcmp(name, scheme, prefix) != 0)
        return false;
    memcpy(copy, name, size);
    copy[size] = 0;
    return true;
}

bool demangle_cxx(struct buffer *out, const char *name, size_t size, bool whole) {
    char copy[MAX_MANGLED_SIZE + 1];
    int options = DMGL_ANSI | DMGL_NO_RECURSE_LIMIT | (whole ? DMGL_PARAMS : 0);
    return copy_if_mangled(copy, name, size, "_Z") && packs_are_safe(copy, size, options) &&
           run(cplus_demangle_v3_callback, out, copy, options);
}

// "FG" or "DG" and a number binds that many lifetimes, which libiberty counts through even where
// it prints nothing. Real names have long ones only by chance, inside an identifier or a hash,
// and only there does the name still parse with a "g" in its place.
static bool binders_are_safe(struct buffer *scratch, const char *name) {
    AUTO_FREE char *trial = NULL;
    for (const char *at = name; (at = strchr(at + 1, 'G'));) {
        size_t digits = 0;
        while (isalnum((unsigned char)at[1 + digits]))
            digits++;
        if (strchr("FD", at[-1]) && digits > 1 && at[1 + digits] == '_') {
            trial = trial ? trial : allocated(strdup(name));
            trial[at - name] = 'g';
        }
    }
    size_t start = scratch->count;
    bool safe = !trial || run(rust_demangle_callback, scratch, trial, 0);
    scratch->count = start;
    return safe;
}

bool demangle_rust(struct buffer *out, const char *name, size_t size, bool whole) {
    char copy[MAX_MANGLED_SIZE + 1];
    bool mangled = copy_if_mangled(copy, name, size, "_ZN") ||
                   (copy_if_mangled(copy, name, size, "_R") && binders_are_safe(out, copy));
    return mangled && run(rust_demangle_callback, out, copy, whole ? DMGL_VERBOSE : 0);
}

// Where a back reference such as "QBc" leads: its distance is in base 26, ending in lower case.
static size_t d_reference_target(const char *name, size_t at) {
    size_t distance = 0;
    const char *digit = name + at + 1;
    for (; isupper((unsigned char)*digit) && distance <= at; digit++)
        distance = 26 * distance + (size_t)(*digit - 'A');
    distance = islower((unsigned char)*digit) ? 26 * distance + (size_t)(*digit - 'a') : 0;
    return distance <= at ? at - distance : at;
}

// libiberty's reader of D cannot be stopped, so this bounds its work beforehand. A reference to a
// type reads again at most all from there to itself. A named type inside a function's arguments or
// a template's may be read twice, and with it all that it holds.
static bool d_work_is_small(const char *name, size_t size) {
    enum { MOST_WORK = 1 << 25 };
    AUTO_FREE uint64_t *work_before = allocate_zeroed(size + 1, sizeof *work_before);
    unsigned types = 0, openings = 0;
    for (size_t at = 0; at < size && work_before[at] <= MOST_WORK; at++) {
        size_t target = name[at] == 'Q' ? d_reference_target(name, at) : at;
        uint64_t again =
            isdigit((unsigned char)name[target]) ? 0 : work_before[at] - work_before[target];
        work_before[at + 1] = work_before[at] + 1 + again;
        types += strchr("SCEIT", name[at]) &&
                 (isdigit((unsigned char)name[at + 1]) || strchr("Q_", name[at + 1]));
        openings += strchr("FUWVRY", name[at]) || text_starts_with(name + at, "__T");
    }
    unsigned doublings = types < openings ? types : openings;
    return work_before[size] && doublings < 32 &&
           work_before[size] <= (uint64_t)MOST_WORK >> doublings;
}

bool demangle_d(struct buffer *out, const char *name, size_t size) {
    char copy[MAX_MANGLED_SIZE + 1];
    if (!copy_if_mangled(copy, name, size, "_D") || !d_work_is_small(copy, size))
        return false;
    AUTO_FREE char *plain = dlang_demangle(copy, DMGL_DLANG);
    if (!plain || strlen(plain) > MAX_DEMANGLED_SIZE)
        return false;
    buffer_add_text(out, plain);
    return true;
}

// libiberty sizes its result on the belief that a name has at most one suffix that grows, as "SO"
// does to "'Output". Only the last part of a real name has one.
static bool ada_result_fits(const char *name) {
    for (const char *at = name; (at = strchr(at, 'S')); at++)
        if (at[1] && at[2] &&
            !(at[2] == '_' && at[3] == '_' && isdigit((unsigned char)at[4]) &&
              !strchr(at + 1, 'S') && !strstr(at + 4, "__")))
            return false;
    return true;
}

bool demangle_ada(struct buffer *out, const char *name, size_t size) {
    char copy[MAX_MANGLED_SIZE + 1];
    if (!copy_if_mangled(copy, name, size, "") || !ada_result_fits(copy))
        return false;
    AUTO_FREE char *plain = ada_demangle(copy, DMGL_GNAT);
    if (*plain == '<')
        return false;
    buffer_add_text(out, plain);
    return true;
}

static bool is_hex_pair(const char *text, const char *end) {
    return end - text >= 2 && isxdigit((unsigned char)text[0]) && isxdigit((unsigned char)text[1]);
}

// "camlShop__$2b$21_271" is "Shop.+!_271". OCaml 5.1 parts names with "." instead, and 5.3 with
// "$", where "$$" starts an escape.
bool demangle_ocaml(struct buffer *out, const char *name, size_t size) {
    const char *end = name + size;
    if (size <= strlen("caml") || !text_starts_with(name, "caml") ||
        !isupper((unsigned char)name[4]))
        return false;
    size_t module = strcspn(name, ".$");
    bool parts_by_dollar = module < size && name[module] == '$' && name[module - 1] != '_' &&
                           (!memmem(name, module, "__", 2) || !is_hex_pair(name + module + 1, end));
    for (const char *at = name + strlen("caml"); at < end;) {
        const char *code = at + (parts_by_dollar ? 2 : 1);
        if (*at == '$' && code < end && code[-1] == '$' && is_hex_pair(code, end) &&
            (code[0] != '0' || code[1] != '0')) {
            array_push(out, (char)strtol((char[]){code[0], code[1], 0}, NULL, 16));
            at = code + 2;
        } else if (*at == '_' && at + 1 < end && at[1] == '_') {
            array_push(out, '.');
            at += 2;
        } else {
            array_push(out, *at == '$' && parts_by_dollar ? '.' : *at);
            at++;
        }
    }
    return true;
}
