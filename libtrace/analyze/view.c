#include "libtrace/analyze/view.h"

#include <fnmatch.h>

#include "libtrace/analyze/pool_stack.h"
#include "libtrace/base/text.h"
#include "libtrace/model/names.h"
#include "libtrace/model/python.h"

// What a location is to a stack that has Python frames.
enum role {
    ROLE_PYTHON,
    ROLE_MACHINERY,   // the interpreter making a call or running bytecode, or unnamed
    ROLE_INTERPRETER, // the interpreter at other work, such as sorting a list
    ROLE_SYSTEM,      // the C library and the kernel
    ROLE_EXTENSION,
    ROLE_WORKER, // the frames that --join-workers adds
    ROLE_IDLE_WORKER,
    ROLE_SPAN_MARK,
};

static bool matches_any(const char *text, const char *const *patterns) {
    for (; *patterns; patterns++)
        if (fnmatch(*patterns, text, FNM_EXTMATCH) == 0)
            return true;
    return false;
}

static const char *base_name_of(const struct trace *trace, module_id module) {
    return text_base_name(trace_text(trace, trace_module(trace, module)->facts.path));
}

static enum role role_of_module(const struct trace *trace, module_id module) {
    static const char *const system[] = {
        "libc[.-]*", "libm[.-]*", "libpthread[.-]*", "libdl[.-]*", "ld-*", "[[]*", NULL};
    const char *name = base_name_of(trace, module);
    enum python_file python = python_file_of(name);
    if (python)
        return python == PYTHON_HOOK ? ROLE_MACHINERY : ROLE_INTERPRETER;
    return !module || matches_any(name, system) ? ROLE_SYSTEM : ROLE_EXTENSION;
}

static enum role role_of(const struct trace *trace, location_id id, enum role module_role) {
    static const char *const machinery[] = {
        "_PyEval*",      "PyEval_Eval*",    "*[Vv]ectorcall*", "*FastCall*",
        "*fastcall*",    "*Py*_Call*",      "*_MakeTpCall",    "call_function*",
        "fast_function", "do_call_core",    "cfunction_call*", "function_call",
        "method_call",   "py_trampoline_*", "_TAIL_CALL_*",    NULL};
    const struct location *location = trace_location(trace, id);
    if (trace_location_kind(trace, id) == FRAME_PYTHON)
        return ROLE_PYTHON;
    if (location->facts.flags & LOCATION_KERNEL)
        return ROLE_SYSTEM;
    if (location_is_span_mark(trace, id))
        return ROLE_SPAN_MARK;
    const char *mark = location_worker_mark(trace, id);
    if (mark)
        return strcmp(mark, WORKER_FRAME) == 0 ? ROLE_WORKER : ROLE_IDLE_WORKER;
    struct frames frames = trace_frames(trace, location->finding.frames);
    const char *function =
        frames.count ? trace_text(trace, frames.items[frames.count - 1].function) : "";
    // A program may have the interpreter linked into it.
    if (text_starts_with(function, "_PyEval_") ||
        (module_role == ROLE_INTERPRETER && (!*function || matches_any(function, machinery))))
        return ROLE_MACHINERY;
    return module_role;
}

bool location_is_in_interpreter(const struct trace *trace, location_id location) {
    module_id module = trace_location(trace, location)->facts.module;
    enum role role = role_of(trace, location, role_of_module(trace, module));
    return role == ROLE_MACHINERY || role == ROLE_INTERPRETER;
}

bool location_is_in_own_python(const struct trace *trace, location_id location) {
    struct frames frames = trace_location_frames(trace, location);
    if (!frames.count)
        return false;
    const struct frame *frame = &frames.items[frames.count - 1];
    const char *file = trace_text(trace, frame->file);
    return (frame->kind == FRAME_PYTHON || python_source_is_named(file)) &&
           python_source_is_own(file);
}

static void assign_roles(struct view *view) {
    const struct trace *trace = view->trace;
    AUTO_ARRAY ARRAY(uint8_t) module_roles = {0};
    for (module_id module = 0; module < trace->modules.count; module++)
        array_push(&module_roles, (uint8_t)role_of_module(trace, module));
    array_push(&view->roles, ROLE_SYSTEM);
    for (location_id id = 1; id < trace->locations.count; id++) {
        enum role module_role = *array_at(&module_roles, trace_location(trace, id)->facts.module);
        enum role role = role_of(trace, id, module_role);
        if (view->options.python == PYTHON_OWN && role < ROLE_WORKER)
            role = location_is_in_own_python(trace, id) ? ROLE_PYTHON : ROLE_EXTENSION;
        array_push(&view->roles, (uint8_t)role);
    }
}

void view_init(struct view *view, const struct trace *trace, struct view_options options) {
    *view = (struct view){.trace = trace, .options = options};
    bool has_python = python_view_hides_native(options.python);
    for (location_id id = 1; id < trace->locations.count && !has_python; id++)
        has_python = trace_location_kind(trace, id) == FRAME_PYTHON;
    if (has_python && options.python != PYTHON_ALL)
        assign_roles(view);
    if (has_python)
        file_tails_init(&view->tails, trace);
}

void view_deinit(struct view *view) {
    array_deinit(&view->roles);
    array_deinit(&view->shown);
    file_tails_deinit(&view->tails);
}

static struct stack without_waiting(const struct trace *trace, struct stack whole) {
    struct stack stack = stack_without_state(trace, whole);
    if (stack.depth == whole.depth)
        return whole;
    for (; stack.depth; stack.depth--, stack.locations++) {
        const struct location_facts *facts = &trace_location(trace, *stack.locations)->facts;
        if (!(facts->flags & LOCATION_KERNEL) &&
            role_of_module(trace, facts->module) != ROLE_SYSTEM)
            return stack;
    }
    return whole;
}

// The interpreter's frames go wherever they lead to Python or extension code. At the leaf they are
// the work itself, and stay. The C library's go too where they only start the interpreter.
struct stack view_stack(struct view *view, stack_id id) {
    struct stack stack = trace_stack(view->trace, id);
    if (view->options.charges_waits)
        stack = without_waiting(view->trace, stack);
    const uint8_t *roles = view->roles.items;
    if (!roles)
        return stack;
    bool only = python_view_hides_native(view->options.python);
    size_t python_end = stack.depth;
    while (python_end && roles[stack.locations[python_end - 1]] != ROLE_PYTHON)
        python_end--;
    if (!python_end && !only)
        return stack;
    view->shown.count = 0;
    bool at_leaf = true;
    for (size_t i = 0; i < stack.depth; i++) {
        enum role role = roles[stack.locations[i]];
        at_leaf &= role != ROLE_PYTHON && role != ROLE_EXTENSION;
        bool native_shown = role == ROLE_EXTENSION || (role == ROLE_INTERPRETER && at_leaf) ||
                            (role == ROLE_SYSTEM && i < python_end);
        bool is_charged = (role == ROLE_WORKER || role == ROLE_SPAN_MARK) && only && python_end &&
                          view->options.is_flat;
        if (role == ROLE_PYTHON || (native_shown && !only) || (role >= ROLE_WORKER && !is_charged))
            array_push(&view->shown, stack.locations[i]);
    }
    return (struct stack){view->shown.items, view->shown.count, stack.end};
}

struct frames view_frames(const struct view *view, location_id location) {
    struct frames frames = trace_location_frames(view->trace, location);
    if (view->options.no_inline && frames.count)
        return (struct frames){frames.items + frames.count - 1, 1};
    return frames;
}

static void drop_places(struct buffer *out, size_t start) {
    size_t kept = start;
    const char *text = buffer_text(out);
    for (size_t at = start; at < out->count; at++) {
        size_t digits =
            text_starts_with(text + at, " at ") ? strspn(text + at + 4, "0123456789:") : 0;
        if (digits && text[at + 4 + digits] == '}')
            at += 4 + digits;
        out->items[kept++] = text[at];
    }
    out->count = kept;
}

void view_add_place(struct buffer *out, const char *file, uint32_t line) {
    buffer_format(out, " (%s", file);
    if (line)
        buffer_format(out, ":%u", line);
    buffer_add_text(out, ")");
}

void view_add_frame_name(const struct view *view, struct buffer *out, const struct frame *frame) {
    size_t start = out->count;
    if (view->options.raw_names && frame->symbol && frame->kind != FRAME_PYTHON)
        name_add_whole(out, trace_text(view->trace, frame->symbol));
    else
        buffer_add_text(out, trace_text(view->trace, frame->function));
    if (view->options.no_places)
        drop_places(out, start);
    bool with_line = view->options.lines && frame->line;
    if (!frame->file || !(with_line || frame->kind == FRAME_PYTHON))
        return;
    const char *file = trace_text(view->trace, frame->file);
    view_add_place(
        out, frame->kind == FRAME_PYTHON ? file_tail(&view->tails, file) : text_base_name(file),
        with_line ? frame->line : 0);
}

void view_add_module_name(const struct trace *trace, struct buffer *out, module_id module) {
    const char *name = base_name_of(trace, module);
    if (name[0] == '[' && text_ends_with(name, "]"))
        buffer_add(out, name + 1, strlen(name) - 2);
    else
        buffer_add_text(out, *name ? name : "unknown");
}

bool view_splits(const struct view *view, location_id id) {
    return view->options.splits_unnamed && trace_location(view->trace, id)->finding.function_start;
}

void view_add_unnamed(const struct view *view, struct buffer *out, location_id id) {
    const struct location *location = trace_location(view->trace, id);
    buffer_add_text(out, "[");
    view_add_module_name(view->trace, out, location->facts.module);
    if (view_splits(view, id))
        buffer_format(out, "+0x%x", location->finding.function_start);
    if (id && view->options.addresses && !(location->facts.flags & LOCATION_NO_OFFSET)) {
        buffer_add_text(out, " <");
        buffer_add_hex(out, location->facts.offset);
        buffer_add_text(out, ">");
    }
    if (id && view->options.why)
        buffer_format(out, ": %s", reason_slug(location->finding.no_name));
    buffer_add_text(out, "]");
}
