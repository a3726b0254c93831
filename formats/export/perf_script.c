// Writes samples as perf script does. What a view hides depends on the whole trace, so the samples
// wait for its end.
#include "formats/export/exporter.h"

#include "formats/export/tracepoint_text.h"
#include "libtrace/base/nanoseconds.h"

enum { FLUSH_SIZE = 1 << 16, ADDRESS_WIDTH = 16, PERIOD_WIDTH = 10, UNTIMED_STEP = 1000000 };

struct script_writer {
    const struct trace *trace;
    struct view_options options;
    ARRAY(struct sample) samples;
    struct arena payloads;

    struct view view;
    struct interner texts;
    ARRAY(uint32_t) thread_texts, event_texts, location_texts; // by id
    struct stack_builder builder;
    struct buffer pending, raw, text;
    uint64_t untimed_clock;
};

static void *create(const struct trace *trace, struct view_options options) {
    struct script_writer *writer = NEW(struct script_writer);
    writer->trace = trace;
    writer->options = options;
    return writer;
}

static void destroy(void *created) {
    struct script_writer *writer = created;
    array_deinit(&writer->samples);
    arena_deinit(&writer->payloads);
    view_deinit(&writer->view);
    interner_deinit(&writer->texts);
    array_deinit(&writer->thread_texts);
    array_deinit(&writer->event_texts);
    array_deinit(&writer->location_texts);
    stack_builder_deinit(&writer->builder);
    array_deinit(&writer->pending);
    array_deinit(&writer->raw);
    array_deinit(&writer->text);
    free(writer);
}

static void add(void *created, const struct sample *sample) {
    struct script_writer *writer = created;
    struct sample kept = *sample;
    kept.payload = payload_copy(sample->payload, &writer->payloads);
    array_push(&writer->samples, kept);
}

// Moves writer->text into writer->texts.
static uint32_t keep_text(struct script_writer *writer) {
    uint32_t number = interner_add(&writer->texts, writer->text.items, writer->text.count);
    writer->text.count = 0;
    return number;
}

static void add_kept(struct script_writer *writer, uint32_t number) {
    buffer_add(&writer->pending, interner_bytes(&writer->texts, number),
               interner_size(&writer->texts, number));
}

// Right-aligns what was added since `start`.
static void pad(struct buffer *out, size_t start, size_t width, char filler) {
    size_t size = out->count - start;
    if (size >= width)
        return;
    array_reserve(out, start + width);
    memmove(out->items + start + width - size, out->items + start, size);
    memset(out->items + start, filler, width - size);
    out->count = start + width;
}

static void add_padded_decimal(struct buffer *out, uint64_t value, size_t width, char filler) {
    size_t start = out->count;
    buffer_add_decimal(out, value);
    pad(out, start, width, filler);
}

// Readers need a comm that starts the line and is no comment, and a tid that is not negative.
static uint32_t make_thread_text(struct script_writer *writer, const struct thread *thread) {
    const char *comm = trace_text(writer->trace, thread->comm);
    struct buffer *text = &writer->text;
    if (*comm == ' ' || *comm == '#' || text_starts_with(comm, "//"))
        buffer_format(text, "\\x%02x", (unsigned char)*comm++);
    text_add_printable(text, comm);
    text_escape_last_space(text);
    if (!text->count && thread->tid < 0)
        buffer_add_text(text, "[unknown]");
    else if (!text->count)
        buffer_format(text, ":%d", thread->tid);
    int32_t tid = thread->tid < 0 ? 0 : thread->tid;
    if (thread->pid < 0)
        buffer_format(text, " %5d ", tid);
    else
        buffer_format(text, " %5d/%-5d ", thread->pid, tid);
    return keep_text(writer);
}

static uint32_t make_event_text(struct script_writer *writer, const struct event *event) {
    buffer_add_text(&writer->text, " ");
    text_add_printable(&writer->text, trace_text(writer->trace, event->name));
    for (size_t i = 1; i < writer->text.count; i++)
        if (writer->text.items[i] == ' ')
            writer->text.items[i] = '_';
    buffer_add_text(&writer->text, ": ");
    return keep_text(writer);
}

static void add_header(struct script_writer *writer, const struct sample *sample) {
    struct buffer *out = &writer->pending;
    uint32_t *thread = array_at(&writer->thread_texts, sample->thread);
    if (!*thread)
        *thread = make_thread_text(writer, trace_thread(writer->trace, sample->thread));
    add_kept(writer, *thread);
    if (sample->cpu >= 0) {
        buffer_add_text(out, "[");
        add_padded_decimal(out, (uint64_t)sample->cpu, 3, '0');
        buffer_add_text(out, "] ");
    }
    // Viewers need a time, and some take the weight from it.
    uint64_t time = sample->has_time ? sample->time : writer->untimed_clock;
    writer->untimed_clock += sample->has_time ? 0 : sample->count * UNTIMED_STEP;
    add_padded_decimal(out, time / SECOND, 5, ' ');
    buffer_add_text(out, ".");
    add_padded_decimal(out, time % SECOND, 9, '0');
    buffer_add_text(out, ": ");
    add_padded_decimal(out, sample->period, PERIOD_WIDTH, ' ');
    uint32_t *event = array_at(&writer->event_texts, sample->event);
    if (!*event)
        *event = make_event_text(writer, trace_event(writer->trace, sample->event));
    add_kept(writer, *event);
}

// stackcollapse-perf.pl and the Firefox Profiler drop a frame whose name starts with a bracket, as
// "(anonymous namespace)::f" does. Every reader takes a last "+0x1a" for an offset.
static void add_symbol(struct buffer *text, const char *name) {
    const char *bracket = name, *plus = strrchr(name, '+');
    while (text_starts_with(bracket, "::"))
        bracket += 2;
    buffer_add_text(text, *bracket == '(' ? " ::" : " ");
    if (*name == ' ')
        buffer_format(text, "\\x%02x", (unsigned char)*name++);
    text_add_printable(text, name);
    text_escape_last_space(text);
    if (plus && text_starts_with(plus, "+0x"))
        buffer_add_text(text, "+0x0");
}

// A location's lines, each starting with a tab and its offset.
static uint32_t make_location_text(struct script_writer *writer, location_id id) {
    const struct location_facts *facts = &trace_location(writer->trace, id)->facts;
    const char *path =
        trace_text(writer->trace, trace_module(writer->trace, facts->module)->facts.path);
    if (!*path)
        path = facts->flags & LOCATION_KERNEL && facts->module ? "[kernel.kallsyms]" : "[unknown]";
    struct frames frames = view_frames(&writer->view, id);
    struct buffer *text = &writer->text;
    for (size_t i = 0; i < frames.count || i == 0; i++) {
        buffer_add_text(text, "\t");
        size_t start = text->count;
        buffer_add_hex(text, facts->offset);
        pad(text, start, ADDRESS_WIDTH, ' ');
        writer->raw.count = 0;
        if (frames.count)
            view_add_frame_name(&writer->view, &writer->raw, &frames.items[i]);
        add_symbol(text, frames.count ? buffer_text(&writer->raw) : "[unknown]");
        writer->raw.count = 0;
        buffer_format(&writer->raw, " (%s)", i + 1 < frames.count ? "inlined" : path);
        text_add_printable(text, buffer_text(&writer->raw));
        buffer_add_text(text, "\n");
    }
    return keep_text(writer);
}

// Overwrites the offset on each line that was added since `start`.
static void replace_offsets(struct script_writer *writer, size_t start, uint64_t address) {
    struct buffer *digits = &writer->raw, *out = &writer->pending;
    digits->count = 0;
    buffer_add_hex(digits, address);
    pad(digits, 0, ADDRESS_WIDTH, ' ');
    for (char *line = out->items + start; line < out->items + out->count;
         line = (char *)rawmemchr(line, '\n') + 1)
        memcpy(line + 1, digits->items, ADDRESS_WIDTH);
}

static void add_location(struct script_writer *writer, location_id location) {
    uint32_t *text = array_at(&writer->location_texts, location);
    if (!*text)
        *text = make_location_text(writer, location);
    add_kept(writer, *text);
}

// In a call chain perf gives offsets, but addresses for the kernel, by which readers know it.
static void add_stack(struct script_writer *writer, const struct sample *sample) {
    struct stack shown = view_stack(&writer->view, sample->stack);
    struct stack_builder *whole = &writer->builder;
    stack_builder_truncate(whole, 0);
    for (size_t i = 0, in_whole = 0; i < shown.depth; i++) {
        size_t start = writer->pending.count;
        add_location(writer, shown.locations[i]);
        const struct location_facts *facts =
            &trace_location(writer->trace, shown.locations[i])->facts;
        if (!(facts->flags & LOCATION_KERNEL) || !sample->placement)
            continue;
        if (!whole->locations.count)
            stack_builder_load(whole, writer->trace, sample->stack, sample->placement);
        while (whole->locations.items[in_whole] != shown.locations[i])
            in_whole++;
        replace_offsets(writer, start, facts->offset + whole->biases.items[in_whole++]);
    }
    // Readers drop a sample without frames.
    if (!shown.depth)
        add_location(writer, 0);
    buffer_add_text(&writer->pending, "\n");
}

static void write_samples(void *created, event_id event, const struct listener *listener,
                          FILE *out) {
    (void)event;
    struct script_writer *writer = created;
    view_init(&writer->view, writer->trace, writer->options);
    struct tracepoint_texts *fields = tracepoint_texts_create(writer->trace, writer->samples.items,
                                                              writer->samples.count, listener);
    for (size_t i = 0; i < writer->samples.count && !ferror(out); i++) {
        add_header(writer, &writer->samples.items[i]);
        tracepoint_texts_add_next(fields, &writer->pending);
        buffer_add_text(&writer->pending, "\n");
        add_stack(writer, &writer->samples.items[i]);
        if (writer->pending.count >= FLUSH_SIZE || i + 1 == writer->samples.count) {
            fwrite(writer->pending.items, 1, writer->pending.count, out);
            writer->pending.count = 0;
        }
    }
    tracepoint_texts_destroy(fields);
}

const struct exporter perf_script_exporter = {
    .has_fields = true, .create = create, .add = add, .write = write_samples, .destroy = destroy};
