#include "libtrace/analyze/fold.h"

#include <fnmatch.h>

#include "libtrace/base/text.h"
#include "libtrace/model/names.h"

void fold_init(struct fold *fold, const struct trace *trace, struct fold_options options) {
    *fold = (struct fold){.trace = trace, .options = options};
}

void fold_deinit(struct fold *fold) {
    interner_deinit(&fold->names);
    call_paths_deinit(&fold->lines);
    profile_deinit(&fold->profile);
    interner_deinit(&fold->roots);
    array_deinit(&fold->root_by_thread);
    view_deinit(&fold->view);
    array_deinit(&fold->text);
    array_deinit(&fold->clean);
}

// Turns fold->text into a name, and empties it.
static uint32_t take_name(struct fold *fold, bool keep_spaces) {
    struct buffer *name = &fold->clean;
    name->count = 0;
    // At the start of a line these would be dropped, or make a comment of it.
    const char *text = buffer_text(&fold->text);
    const char *marked = text + (*text == '#' ? 1 : text_starts_with(text, "//") ? 2 : 0);
    const char *space = keep_spaces ? strchr(marked, ' ') : NULL;
    if (marked > text ? !*marked || (space && space[1]) : space == text)
        buffer_format(name, "\\x%02x", (unsigned char)*text++);
    text_add_printable(name, text);
    if (keep_spaces)
        text_escape_last_space(name);
    fold->text.count = 0;
    ARRAY_EACH(byte, name) {
        if (*byte == ';')
            *byte = ':';
        else if (*byte == ' ' && !keep_spaces)
            *byte = '_';
    }
    // flamegraph.pl takes a space and a number at the end of a stack for a differential weight.
    size_t end = name->count;
    while (end && strchr("0123456789.", name->items[end - 1]))
        end--;
    if (end && name->items[end - 1] == ' ')
        name->items[end - 1] = '_';
    return interner_add(&fold->names, name->items, name->count);
}

static void add_comm(struct fold *fold, const struct thread *thread) {
    const struct fold_options *options = &fold->options;
    string_id name = options->tid ? thread_title(thread) : thread->comm;
    if (name)
        buffer_add_text(&fold->text, trace_text(fold->trace, name));
    else if (thread->tid != NOT_RECORDED)
        buffer_format(&fold->text, ":%d", thread->tid);
    else
        return;
    if ((options->pid || options->tid) && thread->pid == NOT_RECORDED)
        buffer_add_text(&fold->text, "-?");
    else if (options->pid || options->tid)
        buffer_format(&fold->text, "-%d", thread->pid);
    if (options->tid && thread->tid != NOT_RECORDED)
        buffer_format(&fold->text, "/%d", thread->tid);
}

static bool is_mangled(const char *text) {
    if (!text_starts_with(text, "_Z") && !text_starts_with(text, "_R"))
        return false;
    AUTO_ARRAY struct buffer shown = {0};
    name_add_short(&shown, text);
    return strcmp(buffer_text(&shown), text) != 0;
}

// The byte that would make a reader take a thread's name for a function's, and tidy it; or NULL.
static const char *misleading_byte(const char *text) {
    size_t size = strlen(text), mark = strlen("_[k]");
    if (text_starts_with(text, "py::") || strcmp(text, "??") == 0 || is_mangled(text))
        return text;
    if (size >= mark && fnmatch("_\\[[kji]]", text + size - mark, 0) == 0)
        return text + size - 1;
    return strstr(text, "$LT$") ?: strstr(text, "$u7b$");
}

static uint32_t take_root_name(struct fold *fold) {
    for (const char *at; (at = misleading_byte(buffer_text(&fold->text)));) {
        const char *text = fold->text.items;
        AUTO_FREE char *escaped =
            allocate_format("%.*s\\x%02x%s", (int)(at - text), text, (unsigned char)*at, at + 1);
        fold->text.count = 0;
        buffer_add_text(&fold->text, escaped);
    }
    return take_name(fold, false);
}

static uint32_t make_root(struct fold *fold, const struct thread *thread) {
    AUTO_ARRAY key_list root = {0};
    ARRAY_EACH(key, &fold->options.labels) {
        string_id value = trace_label(fold->trace, thread->recording, *key);
        buffer_format(&fold->text, "%s=%s", *key, trace_text(fold->trace, value));
        array_push(&root, take_name(fold, false));
    }
    if (!fold->options.no_comm)
        add_comm(fold, thread);
    if (fold->text.count)
        array_push(&root, take_root_name(fold));
    return interner_add(&fold->roots, root.items, root.count * sizeof *root.items);
}

void fold_add(struct fold *fold, const struct sample *sample) {
    uint32_t *root = array_at(&fold->root_by_thread, sample->thread);
    if (!*root)
        *root = make_root(fold, trace_thread(fold->trace, sample->thread)) + 1;
    profile_queue(&fold->profile, sample, *root - 1);
}

static uint32_t name_frame(void *context, location_id location, const struct frame *frame,
                           bool inlined) {
    struct fold *fold = context;
    if (frame)
        view_add_frame_name(&fold->view, &fold->text, frame);
    else
        view_add_unnamed(&fold->view, &fold->text, location);
    enum frame_kind kind = frame ? frame->kind : trace_location_kind(fold->trace, location);
    if (inlined)
        buffer_add_text(&fold->text, "_[i]");
    else if (kind == FRAME_KERNEL && fold->options.mark_kernel)
        buffer_add_text(&fold->text, "_[k]");
    else if (kind == FRAME_JIT && fold->options.mark_jit)
        buffer_add_text(&fold->text, "_[j]");
    return take_name(fold, true);
}

static void add_root(void *context, const struct profile_row *row, key_list *names) {
    struct fold *fold = context;
    const uint32_t *root = interner_bytes(&fold->roots, row->group);
    for (size_t i = 0; i < interner_size(&fold->roots, row->group) / sizeof *root; i++)
        array_push(names, root[i]);
    enum reason end =
        fold->options.view.why ? trace_stack_end(fold->trace, row->stack) : REASON_ROOT;
    if (end == REASON_ROOT || end == REASON_NO_CALL_CHAINS || end == REASON_CHAIN_END)
        return;
    buffer_format(&fold->text, "[cut: %s]", reason_slug(end));
    array_push(names, take_name(fold, true));
}

void fold_finish(struct fold *fold, event_id event) {
    profile_flush(&fold->profile);
    view_init(&fold->view, fold->trace, fold->options.view);
    struct path_keys names = {name_frame, add_root, fold, fold->options.reverse};
    call_paths_add(&fold->lines, &fold->profile, event, &fold->view, &names);
}

uint64_t fold_weight(const struct fold *fold, const struct call_path *line) {
    return fold->options.samples ? line->weight.samples : line->weight.period;
}
