#include "libtrace/source/cython_file.h"

#include <ctype.h>

#include "libtrace/base/text.h"
#include "libtrace/model/names.h"

void cython_file_deinit(struct cython_file *file) {
    interner_deinit(&file->symbols);
    interner_deinit(&file->paths);
    array_deinit(&file->names);
    array_deinit(&file->marks);
}

static bool skip(struct cursor *text, const char *prefix) {
    size_t size = strlen(prefix);
    if (text->left < size || memcmp(text->at, prefix, size) != 0)
        return false;
    *text = cursor_over(text->at + size, text->left - size);
    return true;
}

// Takes the bytes from the start of the text that pass a test of ctype.h's kind.
static struct cursor take(struct cursor *text, int (*passes)(int)) {
    struct cursor taken = cursor_over(text->at, 0);
    for (; text->left && passes(*text->at); text->at++, text->left--)
        taken.left++;
    return taken;
}

static int is_in_identifier(int byte) {
    return isalnum(byte) || byte == '_';
}

static int is_in_string(int byte) {
    return byte != '"';
}

// 0 if there is none, or it is too large for a line or a length.
static uint32_t take_number(struct cursor *text) {
    enum { MOST_DIGITS = 9 };
    struct cursor digits = take(text, isdigit);
    uint32_t number = 0;
    for (size_t i = 0; digits.left <= MOST_DIGITS && i < digits.left; i++)
        number = 10 * number + (uint32_t)(digits.at[i] - '0');
    return number;
}

// A function with fused types has a copy for each: __pyx_fuse_0_1NAME.
static void skip_specialization(struct cursor *name) {
    if (!skip(name, "__pyx_fuse_"))
        return;
    take(name, isdigit);
    while (name->left > 1 && *name->at == '_' && isdigit(name->at[1]) && skip(name, "_"))
        take(name, isdigit);
}

// /* "module.pyx":12
static void read_mark(struct cython_file *file, struct cursor line, uint32_t c_line) {
    struct cursor path = take(&line, is_in_string);
    uint32_t number = skip(&line, "\":") ? take_number(&line) : 0;
    if (number)
        array_push(
            &file->marks,
            (struct cython_mark){c_line, number, interner_add(&file->paths, path.at, path.left)});
}

// The number of the symbol that a line at the left margin declares as a function, or 0.
static uint32_t read_declaration(struct cython_file *file, struct cursor line) {
    const uint8_t *end = memchr(line.at, '(', line.left), *start = end;
    while (start && start > line.at && is_in_identifier(start[-1]))
        start--;
    struct cursor symbol = cursor_over(start, (size_t)(end - start)), rest = symbol;
    if (!skip(&rest, CYTHON_PREFIX))
        return 0;
    uint32_t number = interner_add(&file->symbols, symbol.at, symbol.left);
    array_at(&file->names, number);
    return number;
}

void cython_file_read(struct cython_file *file, const struct source_text *text) {
    uint32_t function = 0;
    for (uint32_t i = 0; i < text->line_starts.count; i++) {
        size_t start = text->line_starts.items[i];
        size_t end =
            i + 1 < text->line_starts.count ? text->line_starts.items[i + 1] : text->bytes.count;
        struct cursor line = cursor_over(text->bytes.items + start, end - start);
        bool is_indented = take(&line, isspace).left;
        if (skip(&line, "/* \"")) {
            read_mark(file, line, i + 1);
        } else if (function && skip(&line, "__Pyx_RefNannySetupContext(\"")) {
            skip_specialization(&line);
            file->names.items[function] = take(&line, is_in_identifier);
        } else if (!is_indented && line.left &&
                   (*line.at == '}' || (isalpha(*line.at) && memchr(line.at, '(', line.left)))) {
            function = read_declaration(file, line);
        }
    }
}

// Each scope is its length, its name and an underscore, and something follows the last.
static void add_scopes(struct cursor *symbol, struct buffer *out) {
    for (;;) {
        struct cursor rest = *symbol;
        size_t size = take_number(&rest);
        if (!size || size + 1 >= rest.left || rest.at[size] != '_')
            return;
        buffer_add(out, rest.at, size);
        buffer_add_text(out, ".");
        *symbol = cursor_over(rest.at + size + 1, rest.left - size - 1);
    }
}

// A cdef function is __pyx_f_SCOPES_NAME. The others have a counter before the name, which can look
// like the length of a scope, and a generator's body has no name in its symbol at all.
bool cython_file_add_name(const struct cython_file *file, const char *function,
                          struct buffer *out) {
    uint32_t number = interner_find(&file->symbols, function, strlen(function));
    if (!number)
        return false;
    struct cursor symbol = cursor_over(function, strlen(function)),
                  name = file->names.items[number];
    skip_specialization(&symbol);
    bool is_cdef = skip(&symbol, "__pyx_f_");
    if (!is_cdef &&
        !(name.left && (skip(&symbol, "__pyx_pw_") || skip(&symbol, "__pyx_pf_") ||
                        skip(&symbol, "__pyx_gb_") || skip(&symbol, "__pyx_lambda_funcdef_"))))
        return false;
    bool ends_in_name = !is_cdef && symbol.left > name.left &&
                        memcmp(symbol.at + symbol.left - name.left, name.at, name.left) == 0;
    if (ends_in_name)
        symbol.left -= name.left - 1;
    add_scopes(&symbol, out);
    name = is_cdef ? symbol : name;
    buffer_add(out, name.at, name.left);
    return true;
}

const struct cython_mark *cython_file_mark_at(const struct cython_file *file, uint32_t c_line) {
    size_t low = 0, high = file->marks.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (file->marks.items[middle].c_line <= c_line)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &file->marks.items[low - 1] : NULL;
}
