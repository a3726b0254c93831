#include "libtrace/analyze/subjects.h"

static const struct subject nothing = {
    .pid = NOT_RECORDED, .tid = NOT_RECORDED, .cpu = NOT_RECORDED};

void subjects_init(struct subjects *subjects, struct trace *trace, enum subject_kind kind,
                   const char *label) {
    *subjects = (struct subjects){.trace = trace, .kind = kind, .label = label};
    subjects->field = kind == BY_FIELD ? trace_add_text(trace, label) : 0;
    array_push(&subjects->list, nothing);
}

void subjects_deinit(struct subjects *subjects) {
    array_deinit(&subjects->list);
    interner_deinit(&subjects->keys);
    array_deinit(&subjects->text);
}

// `scope` keeps apart subjects that are otherwise equal.
static uint32_t add(struct subjects *subjects, struct subject subject, uint32_t scope) {
    ASSERT_NO_PADDING
    const struct {
        struct subject subject;
        uint32_t scope;
    } key = {subject, scope};
    END_NO_PADDING
    uint32_t id = interner_add(&subjects->keys, &key, sizeof key);
    if (id == subjects->list.count)
        array_push(&subjects->list, subject);
    return id;
}

static string_id take_text(struct subjects *subjects) {
    string_id text = trace_add_text(subjects->trace, buffer_text(&subjects->text));
    subjects->text.count = 0;
    return text;
}

static void add_gap(struct subjects *subjects, module_id module, enum reason why) {
    buffer_add_text(&subjects->text, "[");
    view_add_module_name(subjects->trace, &subjects->text, module);
    buffer_format(&subjects->text, "%s%s]", why ? ": " : "", reason_slug(why));
}

uint32_t subject_of_frame(struct subjects *subjects, const struct view *view, location_id id,
                          const struct frame *frame) {
    const struct trace *trace = subjects->trace;
    const struct location *location = trace_location(trace, id);
    module_id module = location->facts.module;
    enum subject_kind kind = subjects->kind;
    struct subject subject = nothing;
    // A function in a script is the same in every process that runs it.
    bool is_python = frame && frame->kind == FRAME_PYTHON;
    if (is_python && kind <= BY_MODULE)
        subject.module = kind == BY_FUNCTION ? frame->file : 0;
    else if (kind <= BY_MODULE || !frame || !frame->file)
        subject.module = trace_module(trace, module)->facts.path;

    if (kind == BY_MODULE && is_python) {
        buffer_add_text(&subjects->text, frame_kind_name(FRAME_PYTHON));
    } else if (kind == BY_MODULE && (subject.module || frame)) {
        view_add_module_name(trace, &subjects->text, module);
    } else if (!frame) {
        subject.unknown = subjects->by_name_alone ? REASON_NONE : location->finding.no_name;
        if (kind == BY_FUNCTION && view_splits(view, id))
            view_add_unnamed(view, &subjects->text, id);
        else
            add_gap(subjects, module, subject.unknown);
    } else if (kind == BY_FUNCTION) {
        view_add_frame_name(view, &subjects->text, frame);
    } else if (!frame->file) {
        enum reason why = location->finding.no_lines;
        subject.unknown = why ? why : REASON_NO_DEBUG_INFO;
        add_gap(subjects, module, subject.unknown);
    } else {
        buffer_add_text(&subjects->text, trace_text(trace, frame->file));
        if (kind == BY_LINE && frame->line)
            buffer_format(&subjects->text, ":%u", frame->line);
    }
    subject.name = take_text(subjects);
    subject.module = subjects->by_name_alone ? 0 : subject.module;
    return add(subjects, subject, 0);
}

uint32_t subject_of_remark(struct subjects *subjects, const char *remark) {
    struct subject subject = nothing;
    subject.name = trace_add_text(subjects->trace, remark);
    return add(subjects, subject, 1);
}

uint32_t subject_of_sample(struct subjects *subjects, const struct sample *sample) {
    const struct thread *thread = trace_thread(subjects->trace, sample->thread);
    struct subject subject = nothing;
    if (subjects->kind == BY_LABEL) {
        subject.name = trace_label(subjects->trace, thread->recording, subjects->label);
        return add(subjects, subject, 0);
    }
    if (subjects->kind == BY_FIELD) {
        struct field_value value;
        if (field_find(subjects->trace, sample->payload, subjects->field, &value))
            field_add_text(&subjects->text, value);
        subject.name = take_text(subjects);
        return add(subjects, subject, 0);
    }
    subject.host = trace_recording(subjects->trace, thread->recording)->host;
    if (subjects->kind == BY_CPU) {
        subject.cpu = sample->cpu;
        return add(subjects, subject, 0);
    }
    // Some text has the tid alone, which is then the best there is.
    subject.pid = thread->pid;
    if (subjects->kind == BY_THREAD || thread->pid == NOT_RECORDED)
        subject.tid = thread->tid;
    uint32_t id = add(subjects, subject, thread->recording);
    // A process goes by the last name of its main thread.
    string_id *name = &subjects->list.items[id].name;
    if (!*name || subjects->kind == BY_THREAD || thread->pid == thread->tid)
        *name = subjects->kind == BY_THREAD ? thread_title(thread) : thread->comm;
    return id;
}

static void add_sample_name(struct subjects *subjects, const struct subject *subject) {
    struct buffer *text = &subjects->text;
    const char *name = trace_text(subjects->trace, subject->name);
    if (subjects->kind >= BY_LABEL) {
        buffer_format(text, "%s=%s", subjects->label, name);
        return;
    }
    buffer_add_text(text, name);
    if (subject->cpu != NOT_RECORDED)
        buffer_format(text, "%d", subject->cpu);
    if (subject->pid != NOT_RECORDED)
        buffer_format(text, "%s%d", *name ? " " : "", subject->pid);
    if (subject->tid != NOT_RECORDED)
        buffer_format(text, "%s%d", subject->pid != NOT_RECORDED ? "/" : " ", subject->tid);
    if (!text->count)
        buffer_add_text(text, "[not recorded]");
}

void subjects_finish(struct subjects *subjects) {
    for (size_t id = 1; subjects->kind > BY_LINE && id < subjects->list.count; id++) {
        struct subject *subject = &subjects->list.items[id];
        add_sample_name(subjects, subject);
        subject->name = take_text(subjects);
        if (subjects->trace->recordings.count <= 2)
            subject->host = 0;
    }
}

int subjects_compare(const struct subjects *subjects, uint32_t left, uint32_t right) {
    const struct subject *a = &subjects->list.items[left], *b = &subjects->list.items[right];
    const string_id texts[][2] = {{a->name, b->name}, {a->module, b->module}, {a->host, b->host}};
    for (size_t i = 0; i < LENGTH(texts); i++)
        if (texts[i][0] != texts[i][1])
            return strcmp(trace_text(subjects->trace, texts[i][0]),
                          trace_text(subjects->trace, texts[i][1]));
    return 0;
}
