// Each sample type is an event. Labels belong to recordings, so each set of them makes one.
#include "formats/pprof/reader.h"

#include <inttypes.h>

#include "formats/pprof/tables.h"
#include "formats/pprof/whole.h"
#include "formats/text/span.h"

enum { MAX_SAMPLE_TYPES = 1024 };

struct sample_type {
    struct cursor message;
    event_id event;
    uint64_t scale, total;
};

struct pprof_reader {
    const struct reader_context *context;
    struct buffer bytes;
    struct cursor rest;
    struct profile_tables tables;
    ARRAY(struct sample_type) types;
    size_t counting_type; // 1 + the index of the one that counts samples, or 0
    struct interner label_sets;
    ARRAY(recording_id) recording_by_labels;
    size_t recordings;

    // Of the sample that is being given, once for each type.
    struct sample sample;
    ARRAY(uint64_t) values;
    size_t values_given;
    ARRAY(struct label) labels;
    struct stack_builder builder;
};

// A profile has no magic number, but its first fields must all be its own.
static bool starts_as_profile(struct cursor start) {
    enum { FIELDS_EXAMINED = 8, WITH_BYTES = 0x287e };
    struct wire_field field;
    unsigned seen = 0;
    for (unsigned i = 0; i < FIELDS_EXAMINED && wire_next(&start, &field); i++) {
        if (!field.number || field.number > PROFILE_LAST_FIELD ||
            (field.type != WIRE_VARINT && field.type != WIRE_BYTES) ||
            (field.type == WIRE_BYTES && !(WITH_BYTES >> field.number & 1)) ||
            (field.type == WIRE_VARINT && field.number <= PROFILE_STRING))
            return false;
        struct wire_numbers inner =
            field.number < PROFILE_STRING ? wire_numbers(field.bytes) : (struct wire_numbers){0};
        if (inner.is_malformed)
            return false;
        seen += field.number == PROFILE_STRING || field.number == PROFILE_SAMPLE || inner.of[1];
    }
    return seen > 1;
}

static bool recognizes(struct input *input) {
    return whole_is_gzip(input) || starts_as_profile(input_peek(input, 1 << 16));
}

static void close_reader(void *opened) {
    struct pprof_reader *reader = opened;
    array_deinit(&reader->bytes);
    profile_tables_deinit(&reader->tables);
    array_deinit(&reader->types);
    interner_deinit(&reader->label_sets);
    array_deinit(&reader->recording_by_labels);
    array_deinit(&reader->values);
    array_deinit(&reader->labels);
    stack_builder_deinit(&reader->builder);
    free(reader);
}

static uint64_t nanoseconds_in(const char *unit) {
    static const char *const units[] = {"nanoseconds", "microseconds", "milliseconds", "seconds"};
    for (uint64_t i = 0, scale = 1; i < LENGTH(units); i++, scale *= 1000)
        if (strcmp(unit, units[i]) == 0)
            return scale;
    return 0;
}

static bool add_event(struct pprof_reader *reader, size_t index) {
    struct trace *trace = reader->context->trace;
    struct sample_type *type = &reader->types.items[index];
    struct wire_numbers numbers = wire_numbers(type->message);
    string_id name = profile_tables_string(&reader->tables, numbers.of[TYPE_NAME]);
    uint64_t scale = nanoseconds_in(
        trace_text(trace, profile_tables_string(&reader->tables, numbers.of[TYPE_UNIT])));
    if (!name || numbers.is_malformed || reader->tables.is_malformed)
        return false;
    type->scale = scale ?: 1;
    type->event = trace_add_event(trace, (struct event){name, EVENT_HAS_CALL_CHAINS, 0,
                                                        scale ? UNIT_NANOSECONDS : UNIT_COUNT});
    if (!scale && strcmp(trace_text(trace, name), "samples") == 0)
        reader->counting_type = 1 + index;
    for (size_t i = 0; i < reader->types.count; i++)
        if (i != index && reader->types.items[i].event == type->event)
            return false;
    return true;
}

// Of events with as many samples a command takes the first, and pprof takes the default or the
// last.
static bool read_tables(struct pprof_reader *reader, struct error *error) {
    struct cursor rest = reader->rest = cursor_over(reader->bytes.items, reader->bytes.count);
    uint64_t preferred = 0;
    for (struct wire_field field;
         reader->types.count <= MAX_SAMPLE_TYPES && wire_next(&rest, &field);) {
        profile_tables_add(&reader->tables, &field);
        if (field.number == PROFILE_SAMPLE_TYPE)
            array_push(&reader->types, (struct sample_type){.message = field.bytes});
        preferred = field.number == PROFILE_DEFAULT_TYPE ? field.value : preferred;
    }
    if (reader->types.count > MAX_SAMPLE_TYPES)
        return error_set(error, "it is a pprof profile with more than %d sample types",
                         MAX_SAMPLE_TYPES);
    bool is_sound = !rest.overrun && reader->types.count;
    for (int is_rest = 0; is_rest < 2; is_rest++)
        for (size_t i = reader->types.count; is_sound && i--;)
            if ((wire_numbers(reader->types.items[i].message).of[TYPE_NAME] != preferred) ==
                is_rest)
                is_sound = add_event(reader, i);
    return is_sound || error_set(error, "it is a pprof profile that is cut short or damaged");
}

static bool take_profile(struct pprof_reader *reader, struct error *error) {
    struct input *input = reader->context->input;
    if (!whole_is_gzip(input))
        return whole_take(input, &reader->bytes, error);
    return whole_inflate(input, &reader->bytes, error) &&
           (starts_as_profile(cursor_over(reader->bytes.items, reader->bytes.count)) ||
            error_set(error, "it is compressed with gzip; pipe it through gzip -dc"));
}

static void *open_reader(const struct reader_context *context, struct error *error) {
    struct pprof_reader *reader = NEW(struct pprof_reader);
    reader->context = context;
    reader->tables.trace = context->trace;
    if (!take_profile(reader, error) || !read_tables(reader, error)) {
        close_reader(reader);
        return NULL;
    }
    reader->tables.recording = reader_add_recording(context);
    return reader;
}

static bool read_id(const char *text, int32_t *id) {
    uint64_t number;
    bool fits =
        span_to_decimal((struct span){text, strnlen(text, 16)}, &number) && number <= INT32_MAX;
    *id = fits ? (int32_t)number : *id;
    return fits;
}

// trace-export writes the thread as three labels.
static void read_label(struct pprof_reader *reader, struct cursor message, struct thread *thread) {
    struct trace *trace = reader->context->trace;
    struct wire_numbers numbers = wire_numbers(message);
    struct label label = {profile_tables_string(&reader->tables, numbers.of[LABEL_KEY]),
                          profile_tables_string(&reader->tables, numbers.of[LABEL_TEXT])};
    if (!numbers.of[LABEL_TEXT]) {
        AUTO_FREE char *number = allocate_format("%" PRId64, (int64_t)numbers.of[LABEL_NUMBER]);
        label.value = trace_add_text(trace, number);
    }
    const char *key = trace_text(trace, label.key), *value = trace_text(trace, label.value);
    reader->tables.is_malformed |= numbers.is_malformed;
    if (strcmp(key, "thread") == 0)
        thread->comm = label.value;
    else if (!(strcmp(key, "pid") == 0 && read_id(value, &thread->pid)) &&
             !(strcmp(key, "tid") == 0 && read_id(value, &thread->tid)) && *key && *value)
        array_push(&reader->labels, label);
}

static int by_key(const void *left, const void *right) {
    const struct label *a = left, *b = right;
    return COMPARE(a->key, b->key) ?: COMPARE(a->value, b->value);
}

static recording_id recording_of_labels(struct pprof_reader *reader) {
    array_sort(&reader->labels, by_key);
    uint32_t set = interner_add(&reader->label_sets, reader->labels.items,
                                reader->labels.count * sizeof(struct label));
    recording_id *recording = array_at(&reader->recording_by_labels, set);
    if (!*recording) {
        *recording =
            reader->recordings++ ? reader_add_recording(reader->context) : reader->tables.recording;
        ARRAY_EACH(label, &reader->labels)
            trace_set_label(reader->context->trace, *recording, label->key, label->value);
    }
    return *recording;
}

static const char *check_values(struct pprof_reader *reader) {
    if (reader->tables.is_malformed || reader->values.count != reader->types.count)
        return "is damaged";
    for (size_t i = 0; i < reader->values.count; i++) {
        const struct sample_type *type = &reader->types.items[i];
        if (reader->values.items[i] > INT64_MAX)
            return "has a negative value, as in a difference of profiles";
        if (reader->values.items[i] > (INT64_MAX - type->total) / type->scale)
            return "takes the total weight past 2^63";
    }
    return reader->builder.locations.count > MAX_STACK_DEPTH ? "has too many frames"
           : reader->labels.count > MAX_LABELS / 2           ? "has too many labels"
                                                             : NULL;
}

// Returns what is wrong with it, or NULL.
static const char *read_sample(struct pprof_reader *reader, struct cursor message) {
    struct trace *trace = reader->context->trace;
    struct thread thread = {.pid = NOT_RECORDED, .tid = NOT_RECORDED};
    reader->values.count = reader->labels.count = reader->values_given = 0;
    reader->tables.is_malformed = false;
    stack_builder_truncate(&reader->builder, 0);
    for (struct wire_field field; wire_next(&message, &field);) {
        while (field.number == SAMPLE_VALUES && field.bytes.left &&
               reader->values.count <= MAX_SAMPLE_TYPES)
            array_push(&reader->values, cursor_varint(&field.bytes));
        while (field.number == SAMPLE_LOCATIONS && field.bytes.left &&
               reader->builder.locations.count <= MAX_STACK_DEPTH) {
            struct profile_location location =
                profile_tables_location(&reader->tables, cursor_varint(&field.bytes));
            stack_builder_push(&reader->builder, location.id, location.bias);
        }
        if (field.number == SAMPLE_LABEL)
            read_label(reader, field.bytes, &thread);
        reader->tables.is_malformed |= field.bytes.overrun;
    }
    reader->tables.is_malformed |= message.overrun;
    const char *fault = check_values(reader);
    if (fault)
        return fault;
    thread.recording = recording_of_labels(reader);
    uint64_t count = reader->counting_type ? reader->values.items[reader->counting_type - 1] : 1;
    reader->sample = (struct sample){
        .count = count ?: 1, .thread = trace_add_thread(trace, thread), .cpu = NOT_RECORDED};
    reader->sample.placement = trace_add_placement(trace, &reader->builder);
    reader->sample.stack = trace_add_stack(trace, &reader->builder, REASON_ROOT);
    return NULL;
}

static bool next_sample(void *opened, struct record *record) {
    struct pprof_reader *reader = opened;
    for (;;) {
        while (reader->values_given < reader->values.count) {
            struct sample_type *type = &reader->types.items[reader->values_given];
            reader->sample.period = reader->values.items[reader->values_given++] * type->scale;
            reader->sample.event = type->event;
            type->total += reader->sample.period;
            *record = (struct record){.kind = RECORD_WHOLE_SAMPLE, .whole.sample = reader->sample};
            if (reader->sample.period)
                return true;
        }
        struct wire_field field;
        if (!wire_next(&reader->rest, &field))
            return false;
        const char *fault =
            field.number == PROFILE_SAMPLE ? read_sample(reader, field.bytes) : NULL;
        if (fault) {
            reader_note_damage(reader->context, reader->tables.recording,
                               "a sample %s, and is left out", fault);
            reader->values.count = 0;
        }
    }
}

const struct input_format pprof_format = {
    .recognizes = recognizes, .open = open_reader, .next = next_sample, .close = close_reader};
