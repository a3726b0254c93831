// Writes pprof's profile.proto, compressed with gzip: one sample for each thread and stack.
#include <libdeflate.h>

#include "formats/export/exporter.h"
#include "formats/export/pprof_tables.h"
#include "formats/export/protobuf.h"
#include "libtrace/analyze/profile.h"
#include "libtrace/base/text.h"

enum { COMPRESSION_LEVEL = 1 };

struct time_range {
    uint64_t first, last;
    bool known;
};

struct pprof_writer {
    const struct trace *trace;
    struct view_options options;
    struct profile profile;         // grouped by thread
    ARRAY(struct time_range) times; // by recording

    struct view view;
    struct pprof_tables tables;
    struct interner label_sets;    // as fields of a sample
    ARRAY(uint32_t) thread_labels; // by thread: the number in label_sets + 1
    struct buffer encoded, message, part;
    ARRAY(event_id) events; // that have a sample type
    bool has_counts;        // as one more, before them
};

static void *create(const struct trace *trace, struct view_options options) {
    struct pprof_writer *writer = NEW(struct pprof_writer);
    writer->trace = trace;
    writer->options = options;
    writer->tables.view = &writer->view;
    return writer;
}

static void destroy(void *created) {
    struct pprof_writer *writer = created;
    profile_deinit(&writer->profile);
    array_deinit(&writer->times);
    array_deinit(&writer->events);
    view_deinit(&writer->view);
    pprof_tables_deinit(&writer->tables);
    interner_deinit(&writer->label_sets);
    array_deinit(&writer->thread_labels);
    array_deinit(&writer->encoded);
    array_deinit(&writer->message);
    array_deinit(&writer->part);
    free(writer);
}

static void add(void *created, const struct sample *sample) {
    struct pprof_writer *writer = created;
    profile_add(&writer->profile, sample, sample->thread);
    if (!sample->has_time)
        return;
    struct time_range *range =
        array_at(&writer->times, trace_thread(writer->trace, sample->thread)->recording);
    if (!range->known || sample->time < range->first)
        range->first = sample->time;
    if (sample->time > range->last)
        range->last = sample->time;
    range->known = true;
}

static void add_sample_type(struct pprof_writer *writer, const char *name, const char *unit) {
    protobuf_add_number(&writer->part, TYPE_NAME, pprof_string(&writer->tables, name));
    protobuf_add_number(&writer->part, TYPE_UNIT, pprof_string(&writer->tables, unit));
    protobuf_move(&writer->encoded, PROFILE_SAMPLE_TYPE, &writer->part);
}

// Recordings have clocks of their own, so the profile lasts as long as the longest.
static void add_times(struct pprof_writer *writer) {
    uint64_t start = 0, duration = 0;
    for (recording_id id = 1; id < writer->times.count; id++) {
        struct time_range range = writer->times.items[id];
        // An estimated date would make the profile depend on how and where its input was read.
        const struct recording *recording = trace_recording(writer->trace, id);
        uint64_t offset = recording->saved ? 0 : recording->wall_clock_offset;
        if (range.known && offset && (!start || range.first + offset < start))
            start = range.first + offset;
        if (range.last - range.first > duration)
            duration = range.last - range.first;
    }
    protobuf_add_number(&writer->encoded, PROFILE_TIME, start);
    protobuf_add_number(&writer->encoded, PROFILE_DURATION, duration);
}

static void add_label(struct pprof_writer *writer, const char *key, const char *value) {
    if (!*value)
        return;
    protobuf_add_number(&writer->part, LABEL_KEY, pprof_string(&writer->tables, key));
    protobuf_add_number(&writer->part, LABEL_TEXT, pprof_string(&writer->tables, value));
    protobuf_move(&writer->message, SAMPLE_LABEL, &writer->part);
}

// As text: pprof would drop a number that is 0, and scale the others as quantities.
static void add_id_label(struct pprof_writer *writer, const char *key, int32_t id) {
    AUTO_FREE char *text = allocate_format("%d", id);
    add_label(writer, key, id == NOT_RECORDED ? "" : text);
}

// Leaves writer->message empty.
static uint32_t labels_of(struct pprof_writer *writer, thread_id id) {
    uint32_t *number = array_at(&writer->thread_labels, id);
    if (*number)
        return *number - 1;
    const struct trace *trace = writer->trace;
    const struct thread *thread = trace_thread(trace, id);
    add_label(writer, "thread", trace_text(trace, thread_title(thread)));
    add_id_label(writer, "pid", thread->pid);
    add_id_label(writer, "tid", thread->tid);
    ARRAY_EACH(label, &trace_recording(trace, thread->recording)->labels)
        add_label(writer, trace_text(trace, label->key), trace_text(trace, label->value));
    *number = interner_add(&writer->label_sets, writer->message.items, writer->message.count) + 1;
    writer->message.count = 0;
    return *number - 1;
}

static void add_sample(struct pprof_writer *writer, const struct profile_row *row) {
    uint32_t labels = labels_of(writer, row->group);
    struct stack stack = view_stack(&writer->view, row->stack);
    for (size_t i = 0; i < stack.depth; i++)
        buffer_add_varint(&writer->part, pprof_location(&writer->tables, stack.locations[i]));
    if (!stack.depth)
        buffer_add_varint(&writer->part, pprof_location(&writer->tables, 0));
    protobuf_move(&writer->message, SAMPLE_LOCATIONS, &writer->part);
    if (writer->has_counts)
        buffer_add_varint(&writer->part, row->samples);
    ARRAY_EACH(event, &writer->events)
        buffer_add_varint(&writer->part, *event == row->event ? row->period : 0);
    protobuf_move(&writer->message, SAMPLE_VALUES, &writer->part);
    buffer_add(&writer->message, interner_bytes(&writer->label_sets, labels),
               interner_size(&writer->label_sets, labels));
    protobuf_move(&writer->encoded, PROFILE_SAMPLE, &writer->message);
}

static bool is_program(const struct trace *trace, module_id id) {
    const struct module *module = trace_module(trace, id);
    const char *path = trace_text(trace, module->facts.path);
    return (module->facts.kind == MODULE_FILE || module->facts.kind == MODULE_IMPORTED) &&
           *path == '/' && !strstr(text_base_name(path), ".so") && !text_ends_with(path, ".map");
}

// The program on the heaviest stack that has one, or 0.
static module_id main_program(const struct pprof_writer *writer, event_id event) {
    module_id program = 0;
    uint64_t heaviest = 0;
    ARRAY_EACH(row, &writer->profile.rows) {
        struct stack stack = trace_stack(writer->trace, row->stack);
        for (size_t i = stack.depth; row->event == event && row->period > heaviest && i--;) {
            module_id module = trace_location(writer->trace, stack.locations[i])->facts.module;
            if (is_program(writer->trace, module)) {
                program = module;
                heaviest = row->period;
            }
        }
    }
    return program;
}

static void write_compressed(const struct buffer *bytes, FILE *out) {
    struct libdeflate_compressor *compressor =
        allocated(libdeflate_alloc_compressor(COMPRESSION_LEVEL));
    size_t room = libdeflate_gzip_compress_bound(compressor, bytes->count);
    AUTO_FREE char *compressed = reallocate(NULL, room, 1);
    size_t size =
        libdeflate_gzip_compress(compressor, bytes->items, bytes->count, compressed, room);
    fwrite(compressed, 1, size, out);
    libdeflate_free_compressor(compressor);
}

// pprof shows the last type by default, and tells types apart by name.
static void add_sample_types(struct pprof_writer *writer, event_id last, bool has_all) {
    const struct trace *trace = writer->trace;
    AUTO_ARRAY ARRAY(bool) is_listed = {0};
    *array_at(&is_listed, last) = true;
    ARRAY_EACH(row, &writer->profile.rows)
        if (has_all && !*array_at(&is_listed, row->event)) {
            is_listed.items[row->event] = true;
            array_push(&writer->events, row->event);
        }
    if (last)
        array_push(&writer->events, last);
    writer->has_counts = true;
    ARRAY_EACH(event, &writer->events)
        writer->has_counts &= strcmp(trace_event_name(trace, *event), "samples") != 0;
    if (writer->has_counts)
        add_sample_type(writer, "samples", "count");
    ARRAY_EACH(event, &writer->events)
        add_sample_type(writer, trace_event_name(trace, *event),
                        trace_event(trace, *event)->unit == UNIT_NANOSECONDS ? "nanoseconds"
                                                                             : "count");
}

static void write_profile(void *created, event_id event, const struct listener *listener,
                          FILE *out) {
    (void)listener;
    struct pprof_writer *writer = created;
    view_init(&writer->view, writer->trace, writer->options);
    bool has_all = !event;
    event = event ?: profile_event(&writer->profile, 0);
    add_sample_types(writer, event, has_all);
    add_times(writer);
    module_id program = main_program(writer, event);
    if (program)
        pprof_mapping(&writer->tables, program);
    ARRAY_EACH(row, &writer->profile.rows)
        if (has_all || row->event == event)
            add_sample(writer, row);
    pprof_tables_add_to(&writer->tables, &writer->encoded);
    write_compressed(&writer->encoded, out);
}

const struct exporter pprof_exporter = {.binary = true,
                                        .one_event = true,
                                        .create = create,
                                        .add = add,
                                        .write = write_profile,
                                        .destroy = destroy};
