// Writes speedscope's JSON: one sampled profile for each thread, with its samples in order of time.
// jansson encodes the names; the arrays of numbers, which are nearly all of it, are written here.
#include "formats/export/exporter.h"
#include "formats/json/json.h"

enum { FLUSH_SIZE = 1 << 16 };

// Samples in a row with one stack.
struct run {
    stack_id stack;
    uint64_t weight;
};

struct timeline {
    event_id event;
    thread_id thread;
    size_t order; // in which it was first seen
    uint64_t weight;
    ARRAY(struct run) runs;
};

struct speedscope_writer {
    const struct trace *trace;
    struct view_options options;
    ARRAY(struct timeline) timelines;
    struct interner timeline_keys;
    struct map timeline_by_thread; // by event and thread: the number in timeline_keys

    struct view view;
    struct interner frames; // a name, a NUL and a file
    struct interner texts;
    ARRAY(uint32_t) location_texts; // by location: its frames' indexes, each followed by a comma
    struct buffer pending, key, text;
};

static void *create(const struct trace *trace, struct view_options options) {
    struct speedscope_writer *writer = NEW(struct speedscope_writer);
    writer->trace = trace;
    writer->options = options;
    return writer;
}

static void destroy(void *created) {
    struct speedscope_writer *writer = created;
    ARRAY_EACH(timeline, &writer->timelines)
        array_deinit(&timeline->runs);
    array_deinit(&writer->timelines);
    interner_deinit(&writer->timeline_keys);
    map_deinit(&writer->timeline_by_thread);
    view_deinit(&writer->view);
    interner_deinit(&writer->frames);
    interner_deinit(&writer->texts);
    array_deinit(&writer->location_texts);
    array_deinit(&writer->pending);
    array_deinit(&writer->key);
    array_deinit(&writer->text);
    free(writer);
}

// A thread is the same one before and after its process generates code.
static struct timeline *timeline_of(struct speedscope_writer *writer, const struct sample *sample) {
    uint64_t *number = map_at(&writer->timeline_by_thread, map_key(sample->event, sample->thread));
    if (!*number) {
        const struct thread *thread = trace_thread(writer->trace, sample->thread);
        const uint32_t key[] = {sample->event, thread->recording, (uint32_t)thread->pid,
                                (uint32_t)thread->tid, thread_title(thread)};
        *number = interner_add(&writer->timeline_keys, key, sizeof key);
    }
    if (*number > writer->timelines.count)
        array_push(
            &writer->timelines,
            (struct timeline){.event = sample->event, .thread = sample->thread, .order = *number});
    return array_at(&writer->timelines, *number - 1);
}

static void add(void *created, const struct sample *sample) {
    struct timeline *timeline = timeline_of(created, sample);
    if (!timeline->runs.count ||
        timeline->runs.items[timeline->runs.count - 1].stack != sample->stack)
        array_push(&timeline->runs, (struct run){.stack = sample->stack});
    timeline->runs.items[timeline->runs.count - 1].weight += sample->period;
    timeline->weight += sample->period;
}

static void flush(struct speedscope_writer *writer, size_t least, FILE *out) {
    if (writer->pending.count < least)
        return;
    fwrite(writer->pending.items, 1, writer->pending.count, out);
    writer->pending.count = 0;
}

// Adds to writer->text the index of the frame whose name is in writer->key.
static void add_frame(struct speedscope_writer *writer, string_id file) {
    struct buffer *key = &writer->key;
    array_push(key, '\0');
    buffer_add_text(key, trace_text(writer->trace, file));
    buffer_add_decimal(&writer->text, interner_add(&writer->frames, key->items, key->count) - 1);
    buffer_add_text(&writer->text, ",");
    key->count = 0;
}

static uint32_t make_location_text(struct speedscope_writer *writer, location_id location) {
    writer->text.count = 0;
    struct frames frames = view_frames(&writer->view, location);
    for (size_t i = frames.count; i--;) {
        view_add_frame_name(&writer->view, &writer->key, &frames.items[i]);
        add_frame(writer, frames.items[i].file);
    }
    if (!frames.count) {
        view_add_unnamed(&writer->view, &writer->key, location);
        add_frame(writer, 0);
    }
    return interner_add(&writer->texts, writer->text.items, writer->text.count);
}

static void add_location(struct speedscope_writer *writer, location_id location) {
    uint32_t *text = array_at(&writer->location_texts, location);
    if (!*text)
        *text = make_location_text(writer, location);
    buffer_add(&writer->pending, interner_bytes(&writer->texts, *text),
               interner_size(&writer->texts, *text));
}

static void add_stack(struct speedscope_writer *writer, stack_id id) {
    struct stack stack = view_stack(&writer->view, id);
    buffer_add_text(&writer->pending, "[");
    for (size_t i = stack.depth; i--;)
        add_location(writer, stack.locations[i]);
    if (!stack.depth)
        add_location(writer, 0);
    writer->pending.items[writer->pending.count - 1] = ']';
}

// "worker 120/121 host=a rank=3"
static json_t *timeline_name(const struct trace *trace, const struct timeline *timeline) {
    const struct thread *thread = trace_thread(trace, timeline->thread);
    AUTO_ARRAY struct buffer name = {0};
    string_id title = thread_title(thread) ?: trace_event(trace, timeline->event)->name;
    buffer_add_text(&name, trace_text(trace, title));
    if (thread->pid != NOT_RECORDED)
        buffer_format(&name, " %d/%d", thread->pid, thread->tid);
    else if (thread->tid != NOT_RECORDED)
        buffer_format(&name, " %d", thread->tid);
    ARRAY_EACH(label, &trace_recording(trace, thread->recording)->labels)
        buffer_format(&name, " %s=%s", trace_text(trace, label->key),
                      trace_text(trace, label->value));
    return json_text(buffer_text(&name));
}

static void write_timeline(struct speedscope_writer *writer, const struct timeline *timeline,
                           FILE *out) {
    const struct trace *trace = writer->trace;
    struct buffer *pending = &writer->pending;
    bool timed = trace_event(trace, timeline->event)->unit == UNIT_NANOSECONDS;
    buffer_add_text(pending, "{");
    json_add_to(
        pending,
        allocated(json_pack("{s:s,s:o,s:s,s:i,s:o}", "type", "sampled", "name",
                            timeline_name(trace, timeline), "unit", timed ? "nanoseconds" : "none",
                            "startValue", 0, "endValue", json_count(timeline->weight))),
        true);
    for (size_t i = 0; i < timeline->runs.count; i++) {
        buffer_add_text(pending, i ? "," : ",\"samples\":[");
        add_stack(writer, timeline->runs.items[i].stack);
        flush(writer, FLUSH_SIZE, out);
    }
    for (size_t i = 0; i < timeline->runs.count; i++) {
        buffer_add_text(pending, i ? "," : "],\"weights\":[");
        buffer_add_decimal(pending, timeline->runs.items[i].weight);
    }
    buffer_add_text(pending, "]}");
}

static void write_frames(struct speedscope_writer *writer, FILE *out) {
    for (uint32_t id = 1; id < interner_limit(&writer->frames); id++) {
        const char *name = interner_bytes(&writer->frames, id), *file = name + strlen(name) + 1;
        json_t *frame = allocated(json_object());
        json_put(frame, "name", json_text(name));
        json_put(frame, "file", *file ? json_text(file) : NULL);
        buffer_add_text(&writer->pending, id > 1 ? ",\n" : "\n");
        json_add_to(&writer->pending, frame, false);
        flush(writer, FLUSH_SIZE, out);
    }
}

static int heaviest_first(const void *left, const void *right) {
    const struct timeline *a = left, *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->order, b->order);
}

static void write_file(void *created, event_id event, const struct listener *listener, FILE *out) {
    (void)listener;
    struct speedscope_writer *writer = created;
    struct buffer *pending = &writer->pending;
    view_init(&writer->view, writer->trace, writer->options);
    buffer_add_text(pending, "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
                             "\"exporter\":\"tracesym\",\"profiles\":[");
    array_sort(&writer->timelines, heaviest_first);
    const char *separator = "\n";
    ARRAY_EACH(timeline, &writer->timelines) {
        if (timeline->event != event)
            continue;
        buffer_add_text(pending, separator);
        separator = ",\n";
        write_timeline(writer, timeline, out);
    }
    buffer_add_text(pending, "],\n\"shared\":{\"frames\":[");
    write_frames(writer, out);
    buffer_add_text(pending, "]}}\n");
    flush(writer, 0, out);
}

const struct exporter speedscope_exporter = {
    .one_event = true, .create = create, .add = add, .write = write_file, .destroy = destroy};
