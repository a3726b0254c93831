#include "formats/perf/reader.h"

#include <inttypes.h>
#include <time.h>

#include "formats/magic/magic.h"
#include "formats/perf/abi.h"
#include "formats/perf/deferred.h"
#include "formats/perf/parts.h"
#include "formats/perf/switches.h"

struct perf_reader {
    const struct reader_context *context;
    struct recording *recording;
    struct perf_header header;
    struct perf_events events;
    struct perf_modules modules;
    struct perf_parts parts;
    struct order order;
    struct deferred deferred;
    struct perf_switches switches;
    struct record_queue queue; // made, and not yet all given out
    size_t given;
    enum architecture architecture;
    struct error tail_damage; // what is wrong after the data, if nothing is in it
    uint64_t round_start, last_round_start;
    uint64_t lost_records, lost_samples;
    struct perf_section data; // of a file
    uint64_t last_time;       // 0 until it is asked for
    bool input_ended, input_cut, has_ended;

    // What the last RECORD_SAMPLE points to.
    struct perf_sample decoded;
    ARRAY(struct event_period) periods;
    struct buffer payload;

    struct interner counter_keys;
    ARRAY(uint64_t) counter_values;
};

static void note_damage(struct perf_reader *reader, const char *what) {
    reader_note_damage(reader->context, reader->header.recording, "%s", what);
}

static void give(struct perf_reader *reader, struct record record) {
    array_push(&reader->queue, record);
}

static bool is_switch(uint32_t type) {
    return type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE;
}

static bool needs_ordering(uint32_t type) {
    switch (type) {
    case PERF_RECORD_SAMPLE:
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
    case PERF_RECORD_COMM:
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
    case PERF_RECORD_LOST:
    case PERF_RECORD_LOST_SAMPLES:
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_KSYMBOL:
    case PERF_RECORD_CALLCHAIN_DEFERRED:
        return true;
    default:
        return false;
    }
}

// This is done as samples are read, so that a chain is judged by those of the next round too.
static void note_chain_depth(struct perf_event *event, const struct perf_record *record) {
    struct perf_sample sample;
    if (record->type == PERF_RECORD_SAMPLE && !event->max_stack &&
        record->body.left / 8 > (event->deepest_chain ?: DEFAULT_MAX_STACK) &&
        !(event->sample_type & SAMPLE_STACK_USER) &&
        perf_sample_decode(event, ARCH_OTHER, record->misc, record->body, &sample) &&
        sample.chain_depth > event->deepest_chain && sample.chain_depth >= DEFAULT_MAX_STACK)
        event->deepest_chain = sample.chain_depth;
}

static void enqueue(struct perf_reader *reader, struct perf_part *part,
                    const struct perf_record *record) {
    const struct perf_event *event =
        perf_events_of_record(&reader->events, record->type, record->body);
    if (!event) {
        note_damage(reader, "damaged: it has records of an event that it does not describe");
        return;
    }
    // A record without a time stays behind the one before it.
    uint64_t time;
    if (perf_record_time(event, record->type, record->body, &time))
        part->latest = time == UINT64_MAX ? 0 : time;
    // The first mapping is judged by this, and it may come before the first sample.
    const struct perf_event *first = reader->events.list.items;
    reader->recording->monotonic_clock =
        (first->flags & ATTR_USE_CLOCKID) && first->clock == CLOCK_MONOTONIC;
    if (part->latest && !reader->order.latest)
        give(reader, (struct record){.kind = RECORD_FIRST_TIME,
                                     .time = part->latest,
                                     .recording = reader->header.recording});
    uint32_t index = (uint32_t)(event - first);
    note_chain_depth(&reader->events.list.items[index], record);
    if (reader->context->wants_switches)
        perf_switches_see(&reader->switches, event, record, part->latest);
    order_add(&reader->order, record, index, part->latest);
}

static void end_round(struct perf_reader *reader, struct input *input) {
    if (reader->parts.list.count > 1)
        return;
    order_end_round(&reader->order);
    input_release(input, reader->last_round_start);
    reader->last_round_start = reader->round_start;
    reader->round_start = input->position;
}

// Some versions of perf leave a few stray bytes after the last section. They hold control codes, as
// text does not.
static void skip_stray_bytes(struct input *input) {
    struct cursor rest = input_peek(input, 2 * (size_t)MAGIC_SIZE);
    bool is_text = true;
    for (size_t stray = 0; stray < MAGIC_SIZE; stray++) {
        if (!rest.left || starts_with_magic(rest, PERF_MAGIC) ||
            starts_with_magic(rest, STREAM_MAGIC)) {
            input_skip(input, is_text ? 0 : stray);
            return;
        }
        is_text &= cursor_u8(&rest) >= '	';
    }
}

// Whatever else follows a whole perf.data is taken for another input, but for the zeroes that pad a
// copy.
static void look_past_file(struct perf_reader *reader) {
    struct input *input = reader->context->input;
    if (reader->recording->damage || reader->header.file_end < input->position ||
        !reader->header.file_end || reader->parts.list.items[0]->records.input != input)
        return;
    input_skip(input, reader->header.file_end - input->position);
    skip_stray_bytes(input);
    struct cursor rest = input_peek(input, 1);
    while (rest.left && !*rest.at)
        cursor_take(&rest, 1);
    input->has_sequel = rest.left;
    input_skip(input, input_peek(input, 1).left - rest.left);
}

static void read_record(struct perf_reader *reader) {
    struct perf_part *part = perf_parts_next(&reader->parts);
    if (!part) {
        if (reader->tail_damage.message[0])
            note_damage(reader, reader->tail_damage.message);
        if (!reader->events.list.count)
            note_damage(reader, "truncated before the description of its events");
        // The cut may have taken some CPUs' last buffers, with mappings that other samples need.
        if (reader->recording->damage && reader->input_cut)
            give(reader, (struct record){.kind = RECORD_LOSS});
        look_past_file(reader);
        order_end_input(&reader->order);
        reader->input_ended = true;
        return;
    }
    struct perf_record record;
    struct error error;
    enum perf_next next = perf_records_next(&part->records, &record, &error);
    if (next == NEXT_PAUSE) {
        give(reader, (struct record){.kind = RECORD_PAUSE});
    } else if (next != NEXT_RECORD) {
        part->ended = true;
        reader->input_cut |= next == NEXT_DAMAGE || part->records.end == UINT64_MAX;
        if (next == NEXT_DAMAGE)
            note_damage(reader, error.message);
    } else if (needs_ordering(record.type) ||
               (is_switch(record.type) && reader->context->wants_switches)) {
        enqueue(reader, part, &record);
    } else if (record.type == PERF_RECORD_FINISHED_ROUND) {
        end_round(reader, part->records.input);
    } else if (!perf_header_read_record(&reader->header, &record, &error)) {
        note_damage(reader, error.message);
    }
}

static struct task_ids read_task(struct cursor *body) {
    int32_t pid = (int32_t)cursor_u32(body);
    return (struct task_ids){pid, (int32_t)cursor_u32(body)};
}

static void give_fork_or_exit(struct perf_reader *reader, const struct queued_record *record,
                              struct cursor *body) {
    struct task_ids pids = read_task(body), tids = read_task(body);
    struct task_ids task = {pids.pid, tids.pid}, parent = {pids.tid, tids.tid};
    if (record->type == PERF_RECORD_EXIT)
        give(reader, (struct record){.kind = RECORD_EXIT, .task = task, .time = record->time});
    else
        give(reader, (struct record){.kind = RECORD_FORK,
                                     .task = task,
                                     .time = record->time,
                                     .fork = {parent, !(record->misc & MISC_FORK_SYNTHESIZED)}});
}

static void count_lost(struct perf_reader *reader, uint32_t type, struct cursor *body) {
    // Since 6.1 perf ends with a LOST_SAMPLES that counts again what the LOST records did.
    if (type == PERF_RECORD_LOST) {
        cursor_u64(body);
        reader->lost_records += cursor_u64(body);
        give(reader, (struct record){.kind = RECORD_LOSS});
    } else {
        reader->lost_samples += cursor_u64(body);
    }
    reader->recording->lost =
        reader->lost_records > reader->lost_samples ? reader->lost_records : reader->lost_samples;
}

// False if the record is too short.
static bool give_change(struct perf_reader *reader, const struct queued_record *record) {
    struct cursor body = cursor_over(record->body, record->size);
    reader->modules.time = record->time;
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        if (record->misc & MISC_PROC_MAP_TIMEOUT) {
            reader->recording->map_timeouts++;
            give(reader, (struct record){.kind = RECORD_LOSS});
        }
        return perf_modules_map(&reader->modules, record->type, record->misc, body);
    case PERF_RECORD_KSYMBOL:
        return perf_modules_map_kernel_symbol(&reader->modules, body);
    case PERF_RECORD_COMM: {
        struct task_ids task = read_task(&body);
        string_id comm = trace_add_text(reader->context->trace, cursor_string(&body));
        if (record->misc & MISC_COMM_EXEC)
            give(reader, (struct record){.kind = RECORD_EXEC, .task = task, .time = record->time});
        give(reader, (struct record){
                         .kind = RECORD_RENAME, .task = task, .time = record->time, .text = comm});
        if (reader->context->wants_switches)
            perf_switches_add_name(&reader->switches, task, record->time);
        break;
    }
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        perf_switches_add_switch(&reader->switches, record);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        give_fork_or_exit(reader, record, &body);
        break;
    case PERF_RECORD_THROTTLE:
        reader->recording->throttles++;
        break;
    case PERF_RECORD_CALLCHAIN_DEFERRED:
        cursor_u64(&body);
        cursor_split(&body, cursor_u64(&body), 8);
        break;
    default:
        // perf reports what the user's BPF --filter dropped as lost samples too.
        if (record->type == PERF_RECORD_LOST || !(record->misc & MISC_LOST_SAMPLES_FILTERED))
            count_lost(reader, record->type, &body);
    }
    return !body.overrun;
}

static void publish_events(struct perf_reader *reader) {
    struct trace *trace = reader->context->trace;
    if (reader->events.published == reader->events.list.count)
        return;
    if (!reader->events.published)
        reader->architecture =
            perf_architecture(trace_text(trace, reader->recording->arch), &reader->events);
    struct error error;
    if (!perf_events_publish(&reader->events, trace, &error))
        note_damage(reader, error.message);
}

static const struct payload *payload_of(struct perf_reader *reader,
                                        const struct perf_event *event) {
    if (!event->layout ||
        !(reader->context->wants_fields || perf_switches_want_payload(&reader->switches, event)))
        return NULL;
    const struct layout *layout = trace_layout(reader->context->trace, event->layout);
    const uint64_t prefix[] = {htole64(reader->decoded.prefix.address),
                               htole64(reader->decoded.prefix.weight)};
    return payload_build(&reader->payload, event->layout, cursor_over(prefix, layout->prefix_size),
                         layout->format ? reader->decoded.raw : cursor_over(NULL, 0));
}

// Under leader sampling, each counter of the group weighs what it has counted since its last
// sample. As in perf, a counter that has not moved gives no sample.
static void weigh_counters(struct perf_reader *reader, const struct perf_event *leader) {
    uint64_t id, value;
    while (perf_sample_next_counter(leader, &reader->decoded, &id, &value)) {
        const struct perf_event *member = perf_events_find(&reader->events, id);
        // Threads that inherit a counter share its id, but each counts for itself.
        bool inherited = leader->flags & ATTR_INHERIT;
        const uint64_t key[] = {id, inherited ? (uint32_t)reader->decoded.task.tid : 0};
        uint64_t *last =
            array_at(&reader->counter_values, interner_add(&reader->counter_keys, key, sizeof key));
        uint64_t period = value >= *last ? value - *last : value;
        *last = value;
        if (member && member->id && period)
            array_push(&reader->periods, (struct event_period){member->id, period});
    }
}

// False if the record is too short.
static bool give_sample(struct perf_reader *reader, const struct queued_record *record) {
    publish_events(reader);
    const struct perf_event *event = &reader->events.list.items[record->event];
    struct perf_sample *decoded = &reader->decoded;
    if (!event->id || !perf_sample_decode(event, reader->architecture, record->misc,
                                          cursor_over(record->body, record->size), decoded))
        return false;
    if (decoded->cookie) {
        struct cursor chain;
        if (!deferred_find_chain(&reader->deferred, record, decoded->task.tid, decoded->cookie,
                                 &chain))
            return true;
        perf_sample_add_user_chain(decoded, chain);
    }
    if (decoded->stack.kernel.present)
        perf_modules_ensure_kernel(&reader->modules);
    reader->periods.count = 0;
    if (decoded->counters.left)
        weigh_counters(reader, event);
    else
        array_push(&reader->periods, (struct event_period){event->id, decoded->period});
    const struct payload *payload = payload_of(reader, event);
    struct record *given = array_add(&reader->queue);
    *given = (struct record){.kind = RECORD_SAMPLE,
                             .task = decoded->task,
                             .time = decoded->time,
                             .sample = {.stack = &decoded->stack,
                                        .periods = reader->periods.items,
                                        .period_count = reader->periods.count,
                                        .payload = reader->context->wants_fields ? payload : NULL,
                                        .role = event->role,
                                        .cpu = decoded->cpu,
                                        .has_time = event->sample_type & SAMPLE_TIME}};
    if (event->role)
        perf_switches_add_sample(&reader->switches, event, decoded, payload);
    return true;
}

// Reads on until the queue has something. False at the end.
static bool fill_queue(struct perf_reader *reader) {
    reader->queue.count = reader->given = 0;
    while (!reader->queue.count) {
        const struct queued_record *record =
            deferred_take(&reader->deferred, &reader->order, reader->input_ended);
        if (record) {
            perf_switches_advance(&reader->switches, record->time);
            if (!(record->type == PERF_RECORD_SAMPLE ? give_sample : give_change)(reader, record))
                reader_note_damage(reader->context, reader->header.recording,
                                   "damaged: a record of type %u is too short for its fields",
                                   record->type);
        } else if (!reader->input_ended) {
            read_record(reader);
        } else if (!reader->has_ended) {
            reader->has_ended = true;
            publish_events(reader);
            perf_switches_end(&reader->switches,
                              reader->lost_samples > reader->lost_records ||
                                  (reader->recording->damage && reader->input_cut));
        } else {
            return false;
        }
    }
    return true;
}

static bool perf_next(void *self, struct record *record) {
    struct perf_reader *reader = self;
    if (reader->given == reader->queue.count && !fill_queue(reader))
        return false;
    *record = reader->queue.items[reader->given++];
    return true;
}

static void perf_close(void *self) {
    struct perf_reader *reader = self;
    listener_live(&reader->context->listener, false);
    array_deinit(&reader->queue);
    array_deinit(&reader->periods);
    array_deinit(&reader->payload);
    perf_switches_deinit(&reader->switches);
    perf_header_deinit(&reader->header);
    order_deinit(&reader->order);
    deferred_deinit(&reader->deferred);
    perf_parts_deinit(&reader->parts);
    perf_modules_deinit(&reader->modules);
    perf_events_deinit(&reader->events);
    interner_deinit(&reader->counter_keys);
    array_deinit(&reader->counter_values);
    free(reader);
}

static void start_recording(struct perf_reader *reader) {
    struct trace *trace = reader->context->trace;
    recording_id recording = reader_add_recording(reader->context);
    reader->recording = trace_recording(trace, recording);
    give(reader, (struct record){.kind = RECORD_START, .recording = recording});
    reader->modules =
        (struct perf_modules){.trace = trace, .recording = recording, .out = &reader->queue};
    reader->header = (struct perf_header){.trace = trace,
                                          .recording = recording,
                                          .events = &reader->events,
                                          .modules = &reader->modules};
    reader->switches = (struct perf_switches){
        .header = &reader->header, .out = &reader->queue, .window = reader->context->window};
}

// The build IDs of a file come after its data, and the first sample needs them.
static bool open_file(struct perf_reader *reader, struct perf_part *first, struct error *error) {
    struct input *input = first->records.input;
    struct perf_section data;
    if (!input_spool(input, error) ||
        !perf_header_read_events(&reader->events, input->whole, &data, error))
        return false;
    start_recording(reader);
    perf_header_read_features(&reader->header, input->whole, data, &reader->tail_damage);
    input_skip(input, data.start);
    first->records.end = data.end;
    reader->data = data;
    if (!reader->header.in_directory)
        return true;
    if (perf_parts_add_threads(&reader->parts, &reader->tail_damage) &&
        reader->parts.list.count == 1)
        error_set(&reader->tail_damage, "its samples are in data.0 and so on, which are missing; "
                                        "pass the directory that perf record --threads made");
    return true;
}

static bool open_container(struct perf_reader *reader, struct error *error) {
    struct perf_part *first = perf_parts_add_first(&reader->parts, reader->context->input, error);
    if (!first)
        return false;
    struct input *input = first->records.input;
    switch (perf_container(input_peek(input, PIPE_HEADER_SIZE), error)) {
    case PERF_FILE:
        return open_file(reader, first, error);
    case PERF_PIPE:
        start_recording(reader);
        listener_live(&reader->context->listener, S_ISFIFO(input->status.st_mode));
        return input_skip(input, PIPE_HEADER_SIZE);
    case PERF_NOT:
        return error_set(error, "a directory, but not one made by perf record --threads");
    default:
        return false;
    }
}

static void *perf_open(const struct reader_context *context, struct error *error) {
    struct perf_reader *reader = NEW(struct perf_reader);
    reader->context = context;
    if (open_container(reader, error))
        return reader;
    perf_close(reader);
    return NULL;
}

static uint64_t last_time_in(const struct perf_reader *reader, const struct perf_part *part,
                             struct perf_section data) {
    struct input again;
    input_init_memory(&again, "", part->records.input->whole.at, part->records.input->whole.left);
    input_skip(&again, data.start);
    struct perf_records records;
    perf_records_init(&records, &again, data.end);
    struct perf_record record;
    struct error unused;
    uint64_t last = 0, time;
    while (perf_records_next(&records, &record, &unused) == NEXT_RECORD) {
        const struct perf_event *event =
            needs_ordering(record.type)
                ? perf_events_of_record(&reader->events, record.type, record.body)
                : NULL;
        if (event && perf_record_time(event, record.type, record.body, &time) && time != UINT64_MAX)
            last = time > last ? time : last;
    }
    perf_records_deinit(&records);
    input_deinit(&again);
    return last;
}

static uint64_t perf_last_time(void *self) {
    struct perf_reader *reader = self;
    if (reader->last_time || !reader->data.end)
        return reader->last_time;
    for (size_t i = 0; i < reader->parts.list.count; i++) {
        uint64_t last = last_time_in(reader, reader->parts.list.items[i],
                                     i ? (struct perf_section){0, UINT64_MAX} : reader->data);
        reader->last_time = last > reader->last_time ? last : reader->last_time;
    }
    return reader->last_time = reader->last_time ?: 1;
}

static bool perf_recognizes(struct input *input) {
    struct error unused;
    return S_ISDIR(input->status.st_mode) ||
           perf_container(input_peek(input, PIPE_HEADER_SIZE), &unused) != PERF_NOT;
}

const struct input_format perf_format = {.recognizes = perf_recognizes,
                                         .open = perf_open,
                                         .next = perf_next,
                                         .close = perf_close,
                                         .last_time = perf_last_time};
