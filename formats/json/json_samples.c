// jansson encodes each event, thread and frame once. A line is those texts, with numbers between.
#include "formats/json/json_samples.h"

#include "formats/json/json.h"

struct json_samples {
    const struct trace *trace;
    FILE *out;
    struct arena texts;
    ARRAY(const char *) events, thread_ids, thread_names; // by id
    ARRAY(const char **) locations; // by id: the members of each frame, ended by NULL
    struct map field_keys;          // by name
    struct stack_builder builder;
    struct buffer line, scratch;
};

struct json_samples *json_samples_create(const struct trace *trace, FILE *out) {
    struct json_samples *writer = NEW(struct json_samples);
    writer->trace = trace;
    writer->out = out;
    return writer;
}

void json_samples_destroy(struct json_samples *writer) {
    arena_deinit(&writer->texts);
    array_deinit(&writer->events);
    array_deinit(&writer->thread_ids);
    array_deinit(&writer->thread_names);
    array_deinit(&writer->locations);
    map_deinit(&writer->field_keys);
    stack_builder_deinit(&writer->builder);
    array_deinit(&writer->line);
    array_deinit(&writer->scratch);
    free(writer);
}

// The members of an object, with a comma after them if there are any.
static const char *keep_members(struct json_samples *writer, json_t *object) {
    writer->scratch.count = 0;
    json_add_to(&writer->scratch, object, true);
    buffer_add_text(&writer->scratch, writer->scratch.count ? "," : "");
    return arena_copy(&writer->texts, writer->scratch.items, writer->scratch.count);
}

static json_t *new_object(void) {
    return allocated(json_object());
}

static void put_doubts(const struct trace *trace, json_t *object, const struct finding *finding) {
    json_put(object, "caller_missing", finding->skips_caller ? json_true() : NULL);
    if (!finding->ambiguity)
        return;
    json_t *names = allocated(json_array());
    struct frames others = trace_frames(trace, finding->other_names);
    for (size_t i = 0; i < others.count; i++)
        json_append(names, json_trace_text(trace, others.items[i].function));
    json_put(object, "ambiguous", json_text(reason_slug(finding->ambiguity)));
    json_put(object, "other_names", names);
}

static json_t *frame_object(const struct trace *trace, location_id id, const struct frame *frame,
                            bool inlined) {
    const struct location *location = trace_location(trace, id);
    const struct module *module = trace_module(trace, location->facts.module);
    uint32_t flags = location->facts.flags;
    json_t *object = new_object();
    json_put(object, "module", json_trace_text(trace, module->facts.path));
    json_put(object, "build_id", json_trace_text(trace, module->facts.build_id));
    if (module->doubt.is_upheld)
        json_put(object, "doubted_build_id", json_trace_text(trace, module->facts.build_id));
    if (location->facts.module && !(flags & LOCATION_NO_OFFSET))
        json_put(object, "offset", json_address(location->facts.offset));
    json_put(object, "kind",
             json_text(frame_kind_name(frame ? frame->kind : trace_location_kind(trace, id))));
    if (frame) {
        json_put(object, "function", json_trace_text(trace, frame->function));
        if (frame->symbol != frame->function)
            json_put(object, "symbol", json_trace_text(trace, frame->symbol));
        json_put(object, "file", json_trace_text(trace, frame->file));
        json_put(object, "line", frame->line ? json_count(frame->line) : NULL);
    } else {
        json_put(object, "unknown", json_text(reason_slug(location->finding.no_name)));
    }
    json_put(object, "inlined", inlined ? json_true() : NULL);
    json_put(object, "guessed", flags & LOCATION_GUESSED ? json_true() : NULL);
    if (!inlined)
        put_doubts(trace, object, &location->finding);
    return object;
}

static const char **frames_of(struct json_samples *writer, location_id id) {
    const char ***texts = array_at(&writer->locations, id);
    if (*texts)
        return *texts;
    struct frames frames = trace_location_frames(writer->trace, id);
    size_t count = frames.count ? frames.count : 1;
    *texts = arena_allocate(&writer->texts, (count + 1) * sizeof(char *));
    for (size_t i = 0; i < count; i++) {
        const struct frame *frame = frames.count ? &frames.items[i] : NULL;
        (*texts)[i] = keep_members(writer, frame_object(writer->trace, id, frame, i + 1 < count));
    }
    (*texts)[count] = NULL;
    return *texts;
}

static void add_stack(struct json_samples *writer, const struct sample *sample) {
    struct buffer *line = &writer->line;
    stack_builder_load(&writer->builder, writer->trace, sample->stack, sample->placement);
    for (size_t i = 0; i < writer->builder.locations.count; i++) {
        location_id id = writer->builder.locations.items[i];
        const struct location_facts *facts = &trace_location(writer->trace, id)->facts;
        bool has_address =
            (sample->placement || !facts->module) && !(facts->flags & LOCATION_NO_OFFSET);
        for (const char **frame = frames_of(writer, id); *frame; frame++) {
            buffer_add_text(line, "{");
            if (has_address) {
                buffer_add_text(line, "\"address\":\"0x");
                buffer_add_hex(line, facts->offset + writer->builder.biases.items[i]);
                buffer_add_text(line, "\",");
            }
            buffer_add(line, *frame, strlen(*frame) - 1);
            buffer_add_text(line, "},");
        }
    }
    line->count -= writer->builder.locations.count ? 1 : 0;
}

static void encode_new(struct json_samples *writer, const struct sample *sample) {
    const struct trace *trace = writer->trace;
    if (!*array_at(&writer->events, sample->event)) {
        json_t *event = new_object();
        json_put(event, "event", json_trace_text(trace, trace_event(trace, sample->event)->name));
        writer->events.items[sample->event] = keep_members(writer, event);
    }
    if (!*array_at(&writer->thread_ids, sample->thread)) {
        const struct thread *thread = trace_thread(trace, sample->thread);
        json_t *ids = new_object(), *names = new_object();
        json_put(ids, "pid", json_if_recorded(thread->pid));
        json_put(ids, "tid", json_if_recorded(thread->tid));
        json_put(names, "comm", json_trace_text(trace, thread->comm));
        if (thread->name)
            json_put(names, "thread_name", json_trace_text(trace, thread->name));
        json_put(names, "labels", json_labels(trace, thread->recording));
        writer->thread_ids.items[sample->thread] = keep_members(writer, ids);
        *array_at(&writer->thread_names, sample->thread) = keep_members(writer, names);
    }
}

static void add_number(struct buffer *line, const char *key, uint64_t value) {
    buffer_add_text(line, key);
    buffer_add_decimal(line, value);
    buffer_add_text(line, ",");
}

// Most readers of JSON would round a number of 64 bits.
static void add_field_number(struct buffer *line, struct field_value *value) {
    uint64_t number = field_take_number(value);
    bool is_signed = value->field->kind == FIELD_SIGNED, is_high = number > INT64_MAX;
    if (value->field->kind == FIELD_ADDRESS || (is_high && !is_signed)) {
        buffer_add_text(line, "\"0x");
        buffer_add_hex(line, number);
        buffer_add_text(line, "\"");
    } else {
        buffer_add_text(line, is_high ? "-" : "");
        buffer_add_decimal(line, is_high ? -number : number);
    }
}

static void add_field_value(struct json_samples *writer, struct field_value value) {
    struct buffer *line = &writer->line;
    if (value.field->kind == FIELD_TEXT) {
        writer->scratch.count = 0;
        field_add_text(&writer->scratch, value);
        json_add_to(line, json_text(buffer_text(&writer->scratch)), false);
        return;
    }
    bool is_array = !field_is_number(value.field);
    buffer_add_text(line, is_array ? "[" : "");
    do {
        if (value.bytes.left)
            add_field_number(line, &value);
        buffer_add_text(line, is_array && value.bytes.left ? "," : "");
    } while (is_array && value.bytes.left);
    buffer_add_text(line, is_array ? "]" : "");
}

static const char *field_key(struct json_samples *writer, string_id name) {
    uint64_t *known = map_at(&writer->field_keys, name);
    if (!*known) {
        writer->scratch.count = 0;
        json_add_to(&writer->scratch, json_trace_text(writer->trace, name), false);
        buffer_add_text(&writer->scratch, ":");
        *known =
            (uintptr_t)arena_copy(&writer->texts, writer->scratch.items, writer->scratch.count);
    }
    return (const char *)(uintptr_t)*known;
}

static void add_fields(struct json_samples *writer, const struct payload *payload) {
    const struct layout *layout = trace_layout(writer->trace, payload->layout);
    buffer_add_text(&writer->line, "\"fields\":{");
    size_t start = writer->line.count;
    for (const struct field *field = layout->fields; field < layout->fields + layout->field_count;
         field++) {
        struct field_value value;
        if (field->flags & FIELD_COMMON || !field_read(writer->trace, payload, field, &value))
            continue;
        buffer_add_text(&writer->line, writer->line.count > start ? "," : "");
        buffer_add_text(&writer->line, field_key(writer, field->name));
        add_field_value(writer, value);
    }
    buffer_add_text(&writer->line, "},");
}

void json_samples_write(struct json_samples *writer, const struct sample *sample) {
    encode_new(writer, sample);
    struct buffer *line = &writer->line;
    line->count = 0;
    buffer_add_text(line, "{");
    buffer_add_text(line, writer->events.items[sample->event]);
    if (sample->has_time)
        add_number(line, "\"time_ns\":", sample->time);
    buffer_add_text(line, writer->thread_ids.items[sample->thread]);
    if (sample->cpu >= 0)
        add_number(line, "\"cpu\":", (uint64_t)sample->cpu);
    buffer_add_text(line, writer->thread_names.items[sample->thread]);
    add_number(line, "\"period\":", sample->period);
    if (sample->count != 1)
        add_number(line, "\"samples\":", sample->count);
    if (sample->span)
        buffer_format(line, "\"state\":\"%s\",", span_state_name(sample->span));
    if (sample->payload)
        add_fields(writer, sample->payload);
    buffer_add_text(line, "\"stack_end\":\"");
    buffer_add_text(line, reason_slug(trace_stack_end(writer->trace, sample->stack)));
    buffer_add_text(line, "\",\"stack\":[");
    add_stack(writer, sample);
    buffer_add_text(line, "]}\n");
    fwrite(line->items, 1, line->count, writer->out);
}
