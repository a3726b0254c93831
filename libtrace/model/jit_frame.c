#include "libtrace/model/jit_frame.h"

#include <ctype.h>

#include "libtrace/base/text.h"
#include "libtrace/model/names.h"

static const char python_prefix[] = "py::";

struct reading {
    struct buffer function, file;
};

bool jit_text_is_python(struct cursor text) {
    return text.left > strlen(python_prefix) &&
           memcmp(text.at, python_prefix, strlen(python_prefix)) == 0;
}

// V8 starts every name with a tag, as in "JS:" and "Builtin:". HotSpot's interpreter is one body.
bool jit_text_borrows_frame(struct cursor text) {
    size_t letters = 0;
    while (letters < text.left && isalpha(text.at[letters]))
        letters++;
    if (letters == text.left)
        return letters == strlen("Interpreter") && memcmp(text.at, "Interpreter", letters) == 0;
    return text.at[letters] == ':' && (letters + 1 == text.left || text.at[letters + 1] != ':');
}

// py::Parser.parse:/srv/app.py. A path may hold a colon, but a qualified name does not.
static bool read_python(const char *text, struct reading *reading) {
    const char *name = text + strlen(python_prefix), *colon = strchrnul(name, ':');
    buffer_add(&reading->function, name, (size_t)(colon - name));
    buffer_add_text(&reading->file, *colon ? colon + 1 : "");
    return true;
}

// Where the ":12" that ends at `end` starts, or `end`.
static const char *before_number(const char *start, const char *end) {
    const char *digits = end;
    while (digits > start && isdigit((unsigned char)digits[-1]))
        digits--;
    return digits < end && digits > start && digits[-1] == ':' ? digits - 1 : end;
}

static const char *after_v8_tag(const char *text) {
    static const char *const tags[] = {
        "JS:", "LazyCompile:", "Function:", "Eval:", "Script:", "InterpretedFunction:"};
    for (size_t i = 0; i < LENGTH(tags); i++)
        if (text_starts_with(text, tags[i]))
            return text + strlen(tags[i]);
    return NULL;
}

void jit_add_path(struct buffer *out, struct cursor text) {
    static const char scheme[] = "file://";
    const char *at = (const char *)text.at, *end = at + text.left;
    bool is_url = text.left > strlen(scheme) && memcmp(at, "file:///", strlen(scheme) + 1) == 0;
    for (at += is_url ? strlen(scheme) : 0; at < end; at++) {
        bool is_escape = is_url && *at == '%' && end - at > 2 && isxdigit((unsigned char)at[1]) &&
                         isxdigit((unsigned char)at[2]);
        long byte = is_escape ? strtol((char[]){at[1], at[2], 0}, NULL, 16) : 0;
        array_push(out, (char)(byte ?: *at));
        at += byte ? 2 : 0;
    }
}

// JS:*fib /srv/app.js:3:13, where the mark says which tier compiled it. The place stays in the
// name, as many functions share a name or have none.
static bool read_v8(const char *text, struct reading *reading) {
    const char *name = after_v8_tag(text);
    if (!name)
        return false;
    // An "o" before the mark is for code that replaced a running loop.
    name += *name == 'o' && name[1] && strchr("~^+*", name[1]);
    name += strspn(name, "~^+*'");
    // Names may hold spaces ("get size"), and so may paths.
    const char *end = name + strlen(name), *space = strstr(name, " /");
    if (!space)
        space = strrchr(name, ' ');
    if (!space || before_number(space, end) == end)
        return false;
    if (space == name)
        buffer_add_text(&reading->function, "<anonymous>");
    const char *file = space + 1, *place = before_number(file, before_number(file, end));
    jit_add_path(&reading->file, cursor_over(file, (size_t)(place - file)));
    buffer_add(&reading->function, name, (size_t)(file - name));
    buffer_add_text(&reading->function, buffer_text(&reading->file));
    buffer_add_text(&reading->function, place);
    return true;
}

// .NET: instance int32 [app] Shop.Cart::Total(int32)[OptimizedTier1], with the assembly and the
// tier.
static bool read_dotnet(const char *text, struct reading *reading) {
    const char *name = text;
    // A type in the result has its assembly too, but no space after that.
    while ((name = strstr(name, " [")) &&
           !text_starts_with(name += 2 + strcspn(name + 2, " ]"), "] "))
        continue;
    const char *method = name ? strstr(name, "::") : NULL;
    const char *arguments = method ? strchr(method, '(') : NULL;
    if (arguments)
        buffer_add(&reading->function, name + 2, (size_t)(arguments - name - 2));
    return arguments;
}

// HotSpot: int java.lang.String.indexOf(int, int)
static bool read_java(const char *text, struct reading *reading) {
    const char *space = text + strcspn(text, " (:");
    if (*space != ' ')
        return false;
    const char *name = space + 1;
    size_t size = strcspn(name, " (:");
    if (name[size] != '(' || !memchr(name, '.', size) || !text_ends_with(text, ")"))
        return false;
    buffer_add(&reading->function, name, size);
    return true;
}

// perf-map-agent: Ljava/lang/String;::indexOf, or Ljava/lang/String;.indexOf(II)I. perf's own
// agent: Ljava/lang/String;indexOf(II)I
static bool read_java_descriptor(const char *text, struct reading *reading) {
    const char *end = text + strcspn(text, "; (");
    if (*text != 'L' || end == text + 1 || *end != ';')
        return false;
    const char *method = end + (text_starts_with(end, ";::") ? 3 : end[1] == '.' ? 2 : 1);
    if (method == end + 1 && (*method == '(' || method[strcspn(method, "; (")] != '('))
        return false;
    for (const char *at = text + 1; at < end; at++)
        array_push(&reading->function, *at == '/' ? '.' : *at);
    buffer_add_text(&reading->function, ".");
    buffer_add(&reading->function, method, strcspn(method, "("));
    return true;
}

// Removes the last inlined method from the text and returns it, or returns nothing. V8's names and
// C++'s operator-> may hold an arrow too, but a Java method has no space.
static struct cursor cut_inlined(struct cursor *text) {
    const uint8_t *start = text->at, *end = start + text->left, *arrow = end;
    while (arrow > start + 2 && (arrow[-2] != '-' || arrow[-1] != '>'))
        arrow--;
    if (arrow <= start + 2 || arrow == end || jit_text_is_python(*text) ||
        memchr(start, ' ', text->left) ||
        memmem(start, text->left, "operator->", strlen("operator->")))
        return cursor_over(NULL, 0);
    text->left = (size_t)(arrow - 2 - start);
    return cursor_over(arrow, (size_t)(end - arrow));
}

static void add_numba_scope(struct buffer *out, const char *scope, size_t size) {
    enum { ESCAPE = 3 };
    bool is_bracketed = size > 2 * (size_t)ESCAPE && text_starts_with(scope, "_3c") &&
                        text_starts_with(scope + size - ESCAPE, "_3e");
    buffer_add_text(out, out->count ? "." : "");
    if (is_bracketed)
        buffer_format(out, "<%.*s>", (int)size - 2 * ESCAPE, scope + ESCAPE);
    else
        buffer_add(out, scope, size);
}

// Numba mangles a qualified name as C++ would, and tags it with a serial number: _ZN3app4stepB2v7.
// Its wrappers put "cpython" or "cfunc." before that, and often have the function inlined in them.
static bool read_numba(const char *text, struct reading *reading) {
    const char *at = strstr(text, "_ZN"), *end = text + strlen(text), *last = "";
    if (!at || (at > text && at[-1] != '.'))
        return false;
    at += strlen(text_starts_with(at, "_ZN7cpython") ? "_ZN7cpython" : "_ZN");
    for (char *scope; isdigit((unsigned char)*at); last = scope) {
        size_t size = strtoul(at, &scope, 10);
        if (size > (size_t)(end - scope))
            break;
        add_numba_scope(&reading->function, scope, size);
        at = scope + size;
    }
    char *tag = NULL;
    size_t size = *at == 'B' ? strtoul(at + 1, &tag, 10) : 0;
    bool is_numba = size > 1 && *tag == 'v' && strspn(tag + 1, "0123456789") >= size - 1;
    // The name of a prange loop's body holds an address, which differs from run to run.
    bool is_loop = is_numba && text_starts_with(last, "__numba_parfor_gufunc_");
    if (is_loop || !is_numba)
        reading->function.count = 0;
    if (is_loop)
        buffer_format(&reading->function, "<parallel loop %.*s>", (int)size - 1, tag + 1);
    return is_numba;
}

static bool read_mangled(const char *text, struct reading *reading) {
    if (!text_starts_with(text, "_Z") && !text_starts_with(text, "_R"))
        return false;
    name_add_short(&reading->function, text);
    return true;
}

struct frame jit_frame_from_text(struct trace *trace, struct cursor text) {
    string_id symbol = trace_add_bytes(trace, text.at, text.left);
    struct frame frame = {.function = symbol, .symbol = symbol, .kind = FRAME_JIT};
    const char *whole = trace_text(trace, symbol);
    struct reading reading = {0};
    bool python = jit_text_is_python(text);
    bool read = python ? read_python(whole, &reading)
                       : read_v8(whole, &reading) || read_dotnet(whole, &reading) ||
                             read_java(whole, &reading) || read_java_descriptor(whole, &reading) ||
                             read_numba(whole, &reading) || read_mangled(whole, &reading);
    if (python)
        frame.kind = FRAME_PYTHON;
    if (read && reading.function.count)
        frame.function = trace_add_text(trace, buffer_text(&reading.function));
    frame.file = trace_add_text(trace, buffer_text(&reading.file));
    array_deinit(&reading.function);
    array_deinit(&reading.file);
    return frame;
}

frames_id jit_frames_from_text(struct trace *trace, struct cursor text) {
    AUTO_ARRAY ARRAY(struct frame) frames = {0};
    for (struct cursor inlined;
         frames.count + 1 < MAX_INLINE_DEPTH && (inlined = cut_inlined(&text)).left;)
        array_push(&frames, jit_frame_from_text(trace, inlined));
    array_push(&frames, jit_frame_from_text(trace, text));
    return trace_add_frames(trace, frames.items, frames.count);
}
