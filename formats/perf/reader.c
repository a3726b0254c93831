#include "formats/perf/reader.h"

#include <inttypes.h>
#include <time.h>

#include "formats/perf/abi.h"
#include "formats/perf/clock.h"
#include "formats/perf/order.h"
#include "formats/perf/parts.h"
#include "formats/perf/sample.h"

struct perf_reader {
    const struct reader_context *context;
    struct recording *recording;
    struct perf_header header;
    struct perf_events events;
    struct perf_modules modules;
    struct perf_parts parts;
    struct order order;
    struct replay replay;
    struct callers *callers;
    enum architecture architecture;
    struct error tail_damage; // what is wrong after the data, if nothing is in it
    uint64_t round_start, last_round_start;
    uint64_t lost_records, lost_samples;
    bool input_ended, input_cut;

    // The sample record at hand, which under leader sampling gives one sample for each counter.
    const struct perf_event *event;
    struct perf_sample decoded;
    struct sample sample;
    struct interner counter_keys;
    ARRAY(uint64_t) counter_values;
};

static void note_damage(struct perf_reader *reader, const char *what) {
    reader_note_damage(reader->context, reader->header.recording, "%s", what);
}

static bool is_replayed(uint32_t type) {
    switch (type) {
    case RECORD_SAMPLE:
    case RECORD_MMAP:
    case RECORD_MMAP2:
    case RECORD_COMM:
    case RECORD_FORK:
    case RECORD_EXIT:
    case RECORD_LOST:
    case RECORD_LOST_SAMPLES:
    case RECORD_THROTTLE:
    case RECORD_KSYMBOL:
        return true;
    default:
        return false;
    }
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
    if (part->latest && !reader->order.latest && !reader->recording->wall_clock_offset)
        perf_estimate_clock(reader->recording, part->records.source, part->latest);
    order_add(&reader->order, record, (uint32_t)(event - reader->events.list.items), part->latest);
}

static void end_round(struct perf_reader *reader, struct source *source) {
    if (reader->parts.list.count > 1)
        return;
    order_end_round(&reader->order);
    source_release(source, reader->last_round_start);
    reader->last_round_start = reader->round_start;
    reader->round_start = source->position;
}

static void read_record(struct perf_reader *reader) {
    struct perf_part *part = perf_parts_next(&reader->parts);
    if (!part) {
        if (reader->tail_damage.message[0])
            note_damage(reader, reader->tail_damage.message);
        if (!reader->events.list.count)
            note_damage(reader, "truncated before the description of its events");
        // The last round is short of some buffers, and so perhaps of some mappings.
        reader->replay.records_lost |= reader->recording->damage && reader->input_cut;
        order_end_input(&reader->order);
        reader->input_ended = true;
        return;
    }
    struct perf_record record;
    struct error error;
    enum perf_next next = perf_records_next(&part->records, &record, &error);
    if (next != NEXT_RECORD) {
        part->ended = true;
        reader->input_cut |= next == NEXT_DAMAGE || part->records.end == UINT64_MAX;
        if (next == NEXT_DAMAGE)
            note_damage(reader, error.message);
    } else if (is_replayed(record.type)) {
        enqueue(reader, part, &record);
    } else if (record.type == RECORD_FINISHED_ROUND) {
        end_round(reader, part->records.source);
    } else if (!perf_header_read_record(&reader->header, &record, &error)) {
        note_damage(reader, error.message);
    }
}

static struct task_ids read_task(struct cursor *body) {
    int32_t pid = (int32_t)cursor_u32(body);
    return (struct task_ids){pid, (int32_t)cursor_u32(body)};
}

static void replay_lifetime(struct replay *replay, const struct queued_record *record,
                            struct cursor *body) {
    struct task_ids pids = read_task(body), tids = read_task(body);
    struct task_ids task = {pids.pid, tids.pid}, parent = {pids.tid, tids.tid};
    if (record->type == RECORD_EXIT)
        replay_exit(replay, task, record->time);
    else
        replay_fork(replay, task, parent, !(record->misc & MISC_FORK_SYNTHESIZED), record->time);
}

static void count_lost(struct perf_reader *reader, uint32_t type, struct cursor *body) {
    // Since 6.1 perf ends with a LOST_SAMPLES that counts again what the LOST records did.
    if (type == RECORD_LOST) {
        cursor_u64(body);
        reader->lost_records += cursor_u64(body);
        reader->replay.records_lost = true;
    } else {
        reader->lost_samples += cursor_u64(body);
    }
    reader->recording->lost =
        reader->lost_records > reader->lost_samples ? reader->lost_records : reader->lost_samples;
}

static bool replay_change(struct perf_reader *reader, const struct queued_record *record) {
    struct cursor body = cursor_over(record->body, record->size);
    switch (record->type) {
    case RECORD_MMAP:
    case RECORD_MMAP2:
        if (record->misc & MISC_PROC_MAP_TIMEOUT) {
            reader->recording->map_timeouts++;
            reader->replay.records_lost = true;
        }
        reader->modules.time = record->time;
        return perf_modules_map(&reader->modules, record->type, record->misc, body);
    case RECORD_KSYMBOL:
        return perf_modules_map_kernel_symbol(&reader->modules, body);
    case RECORD_COMM: {
        struct task_ids task = read_task(&body);
        string_id comm = trace_add_text(reader->context->trace, cursor_string(&body));
        if (record->misc & MISC_COMM_EXEC)
            replay_exec(&reader->replay, task.pid, record->time);
        replay_rename(&reader->replay, task, comm);
        break;
    }
    case RECORD_FORK:
    case RECORD_EXIT:
        replay_lifetime(&reader->replay, record, &body);
        break;
    case RECORD_THROTTLE:
        reader->recording->throttles++;
        break;
    default:
        count_lost(reader, record->type, &body);
    }
    return !body.overrun;
}

static void publish_events(struct perf_reader *reader) {
    struct trace *trace = reader->context->trace;
    if (reader->events.published == reader->events.list.count)
        return;
    if (!reader->events.published) {
        const struct perf_event *first = reader->events.list.items;
        reader->recording->monotonic_clock =
            (first->flags & ATTR_USE_CLOCKID) && first->clock == CLOCK_MONOTONIC;
        reader->architecture =
            perf_architecture(trace_text(trace, reader->recording->arch), &reader->events);
    }
    perf_events_publish(&reader->events, trace);
}

static bool replay_sample(struct perf_reader *reader, const struct queued_record *record) {
    publish_events(reader);
    const struct perf_event *event = reader->event = &reader->events.list.items[record->event];
    struct perf_sample *decoded = &reader->decoded;
    if (!event->id || !perf_sample_decode(event, reader->architecture, record->misc,
                                          cursor_over(record->body, record->size), decoded)) {
        decoded->counters.left = 0;
        return false;
    }
    if (decoded->stack.kernel.present)
        perf_modules_ensure_kernel(&reader->modules);
    reader->sample = (struct sample){.event = event->id,
                                     .time = decoded->time,
                                     .has_time = event->sample_type & SAMPLE_TIME,
                                     .cpu = decoded->cpu,
                                     .period = decoded->period,
                                     .count = 1};
    callers_resolve(reader->callers, decoded->task, &decoded->stack, &reader->sample);
    return true;
}

// A counter's sample weighs what it has counted since the last; as in perf, none if that is 0.
static bool next_of_group(struct perf_reader *reader, struct sample *sample) {
    uint64_t id, value;
    while (perf_sample_next_counter(reader->event, &reader->decoded, &id, &value)) {
        const struct perf_event *member = perf_events_find(&reader->events, id);
        // Threads that inherit a counter share its id, but each counts for itself.
        bool inherited = reader->event->flags & ATTR_INHERIT;
        const uint64_t key[] = {id, inherited ? (uint32_t)reader->decoded.task.tid : 0};
        uint64_t *last =
            array_at(&reader->counter_values, interner_add(&reader->counter_keys, key, sizeof key));
        *sample = reader->sample;
        sample->period = value >= *last ? value - *last : value;
        *last = value;
        if (member && member->id && sample->period) {
            sample->event = member->id;
            return true;
        }
    }
    return false;
}

static bool perf_next(void *self, struct sample *sample) {
    struct perf_reader *reader = self;
    for (;;) {
        if (reader->decoded.counters.left && next_of_group(reader, sample))
            return true;
        const struct queued_record *record;
        while (!(record = order_take(&reader->order)) && !reader->input_ended)
            read_record(reader);
        if (!record) {
            publish_events(reader);
            return false;
        }
        bool is_sample = record->type == RECORD_SAMPLE;
        if (!(is_sample ? replay_sample(reader, record) : replay_change(reader, record))) {
            reader_note_damage(reader->context, reader->header.recording,
                               "damaged: a record of type %u is too short for its fields",
                               record->type);
        } else if (is_sample && !reader->decoded.counters.left) {
            *sample = reader->sample;
            return true;
        }
    }
}

static const struct kept_snapshot *perf_kept(void *self) {
    return callers_keep(((struct perf_reader *)self)->callers);
}

static void perf_close(void *self) {
    struct perf_reader *reader = self;
    reader_set_live(reader->context, false);
    if (reader->callers)
        callers_destroy(reader->callers);
    replay_deinit(&reader->replay);
    order_deinit(&reader->order);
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
    replay_init(&reader->replay, trace, recording);
    reader->callers = callers_create(&reader->replay, reader->context->unwinder);
    reader->modules.replay = &reader->replay;
    reader->header = (struct perf_header){.trace = trace,
                                          .recording = recording,
                                          .events = &reader->events,
                                          .modules = &reader->modules};
}

// The build IDs of a file come after its data, and the first sample needs them.
static bool open_file(struct perf_reader *reader, struct perf_part *first, struct error *error) {
    struct source *source = first->records.source;
    struct perf_section data;
    if (!source_spool(source, error) ||
        !perf_header_read_events(&reader->events, source->whole, &data, error))
        return false;
    start_recording(reader);
    perf_header_read_features(&reader->header, source->whole, data, &reader->tail_damage);
    source_skip(source, data.start);
    first->records.end = data.end;
    if (!reader->header.in_directory)
        return true;
    if (perf_parts_add_threads(&reader->parts, &reader->tail_damage) &&
        reader->parts.list.count == 1)
        error_set(&reader->tail_damage, "its samples are in data.0 and so on, which are missing; "
                                        "pass the directory that perf record --threads made");
    return true;
}

static bool open_container(struct perf_reader *reader, struct error *error) {
    struct perf_part *first = perf_parts_add_first(&reader->parts, reader->context->source, error);
    if (!first)
        return false;
    struct source *source = first->records.source;
    switch (perf_container(source_peek(source, PIPE_HEADER_SIZE), error)) {
    case PERF_FILE:
        return open_file(reader, first, error);
    case PERF_PIPE:
        start_recording(reader);
        reader_set_live(reader->context, S_ISFIFO(source->status.st_mode));
        return source_skip(source, PIPE_HEADER_SIZE);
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

static bool perf_recognizes(struct source *source) {
    struct error unused;
    return S_ISDIR(source->status.st_mode) ||
           perf_container(source_peek(source, PIPE_HEADER_SIZE), &unused) != PERF_NOT;
}

const struct format perf_format = {.recognizes = perf_recognizes,
                                   .open = perf_open,
                                   .next = perf_next,
                                   .kept = perf_kept,
                                   .close = perf_close,
                                   .unwinds = true};
