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

// JS:*fib /srv/app.js:3:13, where the mark says which tier compiled it. The place stays in the
// name, as many functions share a name or have none.
static bool read_v8(const char *text, struct reading *reading) {
    const char *name = after_v8_tag(text);
    if (!name)
        return false;
    name += strspn(name, "~^+*'");
    // Names may hold spaces ("get size"), and so may paths.
    const char *end = name + strlen(name), *space = strstr(name, " /");
    if (!space)
        space = strrchr(name, ' ');
    if (!space || before_number(space, end) == end)
        return false;
    if (space == name)
        buffer_add_text(&reading->function, "<anonymous>");
    buffer_add_text(&reading->function, name);
    const char *file = space + 1;
    buffer_add(&reading->file, file,
               (size_t)(before_number(file, before_number(file, end)) - file));
    return true;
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

// perf-map-agent: Ljava/lang/String;::indexOf, or Ljava/lang/String;.indexOf(II)I
static bool read_java_descriptor(const char *text, struct reading *reading) {
    const char *end = text + strcspn(text, "; (");
    if (*text != 'L' || end == text + 1 ||
        !(text_starts_with(end, ";::") || text_starts_with(end, ";.")))
        return false;
    for (const char *at = text + 1; at < end; at++)
        array_push(&reading->function, *at == '/' ? '.' : *at);
    const char *method = end + strlen(end[1] == '.' ? ";." : ";::");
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
                       : read_v8(whole, &reading) || read_java(whole, &reading) ||
                             read_java_descriptor(whole, &reading) || read_mangled(whole, &reading);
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
