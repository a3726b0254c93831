#include "libtrace/analyze/fold.h"

#include "libtrace/base/text.h"

typedef ARRAY(uint32_t) name_list;

void fold_init(struct fold *fold, const struct trace *trace, struct fold_options options) {
    *fold = (struct fold){.trace = trace, .options = options};
}

void fold_deinit(struct fold *fold) {
    interner_deinit(&fold->names);
    array_deinit(&fold->lines);
    profile_deinit(&fold->profile);
    interner_deinit(&fold->roots);
    array_deinit(&fold->root_by_thread);
    interner_deinit(&fold->sequences);
    array_deinit(&fold->text);
    array_deinit(&fold->clean);
}

// Turns fold->text into a name, and empties it.
static uint32_t take_name(struct fold *fold, bool keep_spaces) {
    struct buffer *name = &fold->clean;
    name->count = 0;
    text_add_printable(name, buffer_text(&fold->text));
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
    if (thread->comm)
        buffer_add_text(&fold->text, trace_text(fold->trace, thread->comm));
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

static uint32_t make_root(struct fold *fold, const struct thread *thread) {
    AUTO_ARRAY name_list root = {0};
    ARRAY_EACH(key, &fold->options.labels) {
        string_id value = trace_label(fold->trace, thread->recording, *key);
        buffer_format(&fold->text, "%s=%s", *key, trace_text(fold->trace, value));
        array_push(&root, take_name(fold, false));
    }
    if (!fold->options.no_comm)
        add_comm(fold, thread);
    if (fold->text.count)
        array_push(&root, take_name(fold, false));
    return interner_add(&fold->roots, root.items, root.count * sizeof *root.items);
}

void fold_add(struct fold *fold, const struct sample *sample) {
    uint32_t *root = array_at(&fold->root_by_thread, sample->thread);
    if (!*root)
        *root = make_root(fold, trace_thread(fold->trace, sample->thread)) + 1;
    profile_add(&fold->profile, sample, *root - 1);
}

static uint32_t take_marked_name(struct fold *fold, enum frame_kind kind, bool inlined) {
    if (inlined)
        buffer_add_text(&fold->text, "_[i]");
    else if (kind == FRAME_KERNEL && fold->options.mark_kernel)
        buffer_add_text(&fold->text, "_[k]");
    else if (kind == FRAME_JIT && fold->options.mark_jit)
        buffer_add_text(&fold->text, "_[j]");
    return take_name(fold, true);
}

// The names of each location, outermost first, worked out once.
struct location_names {
    struct view view;
    struct name_span {
        uint32_t count;
        uint32_t first; // the name itself if there is only one; else an index into `names`
    } * spans;          // by location
    name_list names;
};

static struct name_span name_location(struct fold *fold, struct location_names *known,
                                      location_id location) {
    struct frames frames = view_frames(&known->view, location);
    if (!frames.count) {
        view_add_unnamed(&known->view, &fold->text, location);
        return (struct name_span){
            1, take_marked_name(fold, trace_location_kind(fold->trace, location), false)};
    }
    uint32_t first = (uint32_t)known->names.count;
    for (size_t i = frames.count; i--;) {
        view_add_frame_name(&known->view, &fold->text, &frames.items[i]);
        array_push(&known->names,
                   take_marked_name(fold, frames.items[i].kind, i + 1 < frames.count));
    }
    return (struct name_span){(uint32_t)frames.count,
                              frames.count == 1 ? known->names.items[first] : first};
}

static void add_names(name_list *line, const uint32_t *names, size_t count) {
    array_reserve(line, line->count + count);
    for (size_t i = 0; i < count; i++)
        line->items[line->count++] = names[i];
}

static void add_cut(struct fold *fold, name_list *line, stack_id stack) {
    enum reason end = trace_stack_end(fold->trace, stack);
    if (end == REASON_ROOT || end == REASON_NO_CALL_CHAINS || end == REASON_CHAIN_END)
        return;
    buffer_format(&fold->text, "[cut: %s]", reason_slug(end));
    array_push(line, take_name(fold, true));
}

static void make_line(struct fold *fold, struct location_names *known,
                      const struct profile_row *row, name_list *line) {
    line->count = 0;
    add_names(line, interner_bytes(&fold->roots, row->group),
              interner_size(&fold->roots, row->group) / sizeof(uint32_t));
    if (fold->options.view.why)
        add_cut(fold, line, row->stack);
    struct stack stack = view_stack(&known->view, row->stack);
    for (size_t i = stack.depth; i--;) {
        struct name_span *span = &known->spans[stack.locations[i]];
        if (!span->count)
            *span = name_location(fold, known, stack.locations[i]);
        add_names(line, span->count == 1 ? &span->first : known->names.items + span->first,
                  span->count);
    }
    if (!line->count) {
        buffer_add_text(&fold->text, "[unknown]");
        array_push(line, take_name(fold, true));
    }
    for (size_t i = 0, j = line->count - 1; fold->options.reverse && i < j; i++, j--) {
        uint32_t name = line->items[i];
        line->items[i] = line->items[j];
        line->items[j] = name;
    }
}

void fold_finish(struct fold *fold, event_id event) {
    struct location_names known = {
        .spans = allocate_zeroed(fold->trace->locations.count, sizeof *known.spans)};
    view_init(&known.view, fold->trace, fold->options.view);
    AUTO_ARRAY name_list line = {0};
    ARRAY_EACH(row, &fold->profile.rows) {
        if (row->event != event)
            continue;
        make_line(fold, &known, row, &line);
        uint32_t id = interner_add(&fold->sequences, line.items, line.count * sizeof *line.items);
        struct folded_line *folded = array_at(&fold->lines, id - 1);
        folded->frames = interner_bytes(&fold->sequences, id);
        folded->depth = (uint32_t)line.count;
        folded->weight += fold->options.samples ? row->samples : row->period;
    }
    view_deinit(&known.view);
    free(known.spans);
    array_deinit(&known.names);
}
