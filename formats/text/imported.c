#include "formats/text/imported.h"

#include "libtrace/model/demangle.h"
#include "libtrace/model/jit_frame.h"
#include "libtrace/model/names.h"

module_id imported_module(struct trace *trace, struct span path) {
    string_id text = trace_add_bytes(trace, path.at, path.size);
    return trace_add_module(trace, (struct module_facts){.kind = MODULE_IMPORTED, .path = text});
}

static bool is_python_file(struct span file) {
    return span_ends_with(file, ".py") || span_ends_with(file, ".pyx") ||
           span_ends_with(file, ".pyw") ||
           (span_starts_with(file, "<") && span_ends_with(file, ">") &&
            !span_is(file, "<artificial>") && !span_is(file, "<built-in>"));
}

// A script may have no extension, but neither has a C++ header such as "vector".
static bool is_python_script(struct span function, struct span file) {
    const char *slash = memrchr(file.at, '/', file.size);
    struct span base = slash ? span_between(slash, span_end(file)) : file;
    return !span_find(base, ".") && !span_find(base, "<") && !span_find(function, ":") &&
           !span_find(function, " ");
}

// "do_work (app.py:12)": moves the place from the name to the frame.
static void cut_place(struct trace *trace, struct span *name, struct frame *frame) {
    const char *open = span_last_group(*name);
    if (!open || open < name->at + 2 || open[-1] != ' ')
        return;
    struct span function = span_between(name->at, open - 1);
    struct span file = span_between(open + 1, span_end(*name) - 1);
    uint64_t line = 0;
    span_cut_number(&file, ":", 10, &line);
    bool python = is_python_file(file) || (line && is_python_script(function, file));
    if (!file.size || line > UINT32_MAX || !(python || line))
        return;
    *name = function;
    frame->file = trace_add_bytes(trace, file.at, file.size);
    frame->line = (uint32_t)line;
    frame->kind = python ? FRAME_PYTHON : frame->kind;
}

// "app.py:do_work:12", as Python's own sampler writes it.
static bool cut_leading_file(struct trace *trace, struct span *name, struct frame *frame) {
    struct span rest = *name;
    uint64_t line;
    if (!span_cut_number(&rest, ":", 10, &line) || line > UINT32_MAX)
        return false;
    const char *colon = memrchr(rest.at, ':', rest.size);
    if (!colon || colon + 1 == span_end(rest) || !is_python_file(span_between(rest.at, colon)))
        return false;
    *name = span_between(colon + 1, span_end(rest));
    *frame = (struct frame){.file = trace_add_bytes(trace, rest.at, (size_t)(colon - rest.at)),
                            .line = (uint32_t)line,
                            .kind = FRAME_PYTHON};
    return true;
}

static bool ends_in_rust_hash(struct span name) {
    enum { HASH_SIZE = sizeof "::h0123456789abcdef" - 1 };
    uint64_t hash;
    size_t size = name.size;
    return span_cut_number(&name, "::h", 16, &hash) && size - name.size == HASH_SIZE && name.size;
}

// An older perf demangles Rust as C++, which leaves "Cart$LT$T$GT$::add::h0123456789abcdef".
// Mangling that again lets the demangler for Rust finish it.
static void add_rust_name(struct buffer *out, struct span name) {
    bool has_hash = ends_in_rust_hash(name);
    if (!has_hash && !span_find(name, "$LT$") && !span_find(name, "$u7b$"))
        return;
    uint64_t hash;
    if (has_hash)
        span_cut_number(&name, "::h", 16, &hash);
    AUTO_ARRAY struct buffer mangled = {0};
    buffer_add_text(&mangled, "_ZN");
    for (struct span rest = name; rest.size; span_cut_prefix(&rest, "::")) {
        const char *end = span_find(rest, "::") ?: span_end(rest);
        buffer_add_decimal(&mangled, (uint64_t)(end - rest.at));
        buffer_add(&mangled, rest.at, (size_t)(end - rest.at));
        rest = span_between(end, span_end(rest));
    }
    buffer_add_text(&mangled, "17h0123456789abcdefE");
    if (!demangle_rust(out, buffer_text(&mangled), mangled.count, false))
        buffer_add(out, name.at, name.size);
}

struct frame imported_frame(struct trace *trace, struct span name, enum frame_kind kind) {
    struct cursor text = cursor_over(name.at, name.size);
    if (jit_text_is_python(text))
        return jit_frame_from_text(trace, text);
    struct frame frame = {.kind = kind};
    if (!cut_leading_file(trace, &name, &frame))
        cut_place(trace, &name, &frame);
    frame.function = frame.symbol = trace_add_bytes(trace, name.at, name.size);
    if (frame.kind == FRAME_PYTHON)
        return frame;
    AUTO_ARRAY struct buffer function = {0};
    if (span_starts_with(name, "_Z") || span_starts_with(name, "_R"))
        name_add_short(&function, trace_text(trace, frame.symbol));
    else
        add_rust_name(&function, name);
    if (function.count)
        frame.function = trace_add_text(trace, buffer_text(&function));
    return frame;
}

location_id imported_location(struct trace *trace, struct location_facts facts,
                              const struct frame *frames, size_t count) {
    facts.no_module = facts.module ? REASON_NONE : REASON_IMPORTED_UNNAMED;
    return trace_add_fixed_location(trace, facts, trace_add_frames(trace, frames, count),
                                    REASON_IMPORTED_UNNAMED);
}
