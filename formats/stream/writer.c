#include "formats/stream/writer.h"

#include "formats/stream/block_writer.h"
#include "formats/stream/tags.h"

// A list that could grow without bound is cut here, which keeps its record under the limit.
enum { MOST_LISTED = 100000 };

struct written_location {
    location_id id;
    struct finding finding;
};

struct stream_writer {
    const struct trace *trace;
    struct block_writer *blocks;
    struct stream_claims claims;
    // The fields of the records under way. One that needs another defined first has it built on
    // top of its own fields, and sent ahead.
    struct buffer fields;
    ARRAY(uint32_t) numbers[TAG_LIMIT]; // the trace's id -> the stream's number
    uint32_t defined[TAG_LIMIT];
    ARRAY(module_id) modules;
    ARRAY(struct written_location) locations;
    string_id reasons[REASON_COUNT]; // as the stream's numbers
    uint64_t time;
};

static inline void put(struct stream_writer *writer, uint64_t value) {
    buffer_add_varint(&writer->fields, value);
}

static inline void send(struct stream_writer *writer, enum stream_tag tag, size_t start) {
    array_reserve(&writer->fields, 1);
    block_writer_add_record(writer->blocks, tag, writer->fields.items + start,
                            writer->fields.count - start);
    writer->fields.count = start;
}

typedef void put_fields(struct stream_writer *writer, uint32_t id);

// Puts the stream's number for something, defining it first if need be.
static inline void refer(struct stream_writer *writer, enum stream_tag tag, uint32_t id,
                         put_fields *put_definition) {
    if (id && !*array_at(&writer->numbers[tag], id)) {
        size_t start = writer->fields.count;
        put_definition(writer, id);
        send(writer, tag, start);
        writer->numbers[tag].items[id] = ++writer->defined[tag];
    }
    put(writer, id ? writer->numbers[tag].items[id] : 0);
}

static void define_string(struct stream_writer *writer, string_id id) {
    buffer_add_text(&writer->fields, trace_text(writer->trace, id));
}

static void put_string(struct stream_writer *writer, string_id id) {
    refer(writer, TAG_STRING, id, define_string);
}

static void put_reason(struct stream_writer *writer, enum reason reason) {
    if (reason && !writer->reasons[reason]) {
        const char *slug = reason_slug(reason);
        block_writer_add_record(writer->blocks, TAG_STRING, slug, strlen(slug));
        writer->reasons[reason] = ++writer->defined[TAG_STRING];
    }
    put(writer, writer->reasons[reason]);
}

static size_t put_count(struct stream_writer *writer, size_t count) {
    count = count < MOST_LISTED ? count : MOST_LISTED;
    put(writer, count);
    return count;
}

static void define_recording(struct stream_writer *writer, recording_id id) {
    const struct recording *recording = trace_recording(writer->trace, id);
    put_string(writer, recording->host);
    put_string(writer, recording->kernel_release);
    put_string(writer, recording->arch);
    put_string(writer, recording->command_line);
    put(writer, (recording->monotonic_clock ? RECORDING_MONOTONIC : 0U) |
                    (recording->searched || writer->claims.searched ? RECORDING_SEARCHED : 0U) |
                    (recording->has_spans && writer->claims.has_spans ? RECORDING_HAS_SPANS : 0U));
    put(writer, recording->wall_clock_offset);
    for (size_t i = 0, count = put_count(writer, recording->labels.count); i < count; i++) {
        put_string(writer, recording->labels.items[i].key);
        put_string(writer, recording->labels.items[i].value);
    }
    put(writer, recording->saved);
    if (recording->spans_from)
        put(writer, recording->spans_from);
}

static void define_event(struct stream_writer *writer, event_id id) {
    const struct event *event = trace_event(writer->trace, id);
    put_string(writer, event->name);
    put(writer, event->flags);
    put(writer, event->snapshot_size);
    if (event->unit == event_unit_by_name(trace_text(writer->trace, event->name)))
        return;
    size_t start = writer->fields.count;
    put_string(writer, event->name);
    put(writer, event->unit);
    send(writer, TAG_UNIT, start);
}

// Recordings and events keep their order, which people see: their numbers are the trace's own.
static inline void put_in_order(struct stream_writer *writer, enum stream_tag tag, uint32_t id,
                                put_fields *put_definition) {
    while (writer->defined[tag] < id) {
        size_t start = writer->fields.count;
        put_definition(writer, ++writer->defined[tag]);
        send(writer, tag, start);
    }
    put(writer, id);
}

static void put_recording(struct stream_writer *writer, recording_id id) {
    put_in_order(writer, TAG_RECORDING, id, define_recording);
}

static void define_module(struct stream_writer *writer, module_id id) {
    const struct module *module = trace_module(writer->trace, id);
    const struct module_facts *facts = &module->facts;
    put(writer, facts->kind);
    put_string(writer, facts->path);
    // A reader that knows nothing of doubts must not go by a doubted build ID.
    put_string(writer, module_trusted_build_id(module));
    put(writer, facts->inode);
    put(writer, facts->inode_generation);
    put_string(writer, facts->host);
    put_string(writer, facts->kernel_release);
    put_string(writer, facts->anchor);
    put_recording(writer, facts->recording);
    put(writer, facts->serial);
    put(writer, module->mapping_time);
    put(writer, facts->fixed_bias);
    const struct first_mapping *first = &module->first_mapping;
    put(writer, zigzag(first->pid));
    put(writer, first->range.start);
    put(writer, first->range.end - first->range.start);
    put(writer, first->offset);
    if (module->doubt.is_upheld || module->doubt.unchecked_ctime) {
        size_t start = writer->fields.count;
        put_string(writer, module->doubt.is_upheld ? facts->build_id : 0);
        put(writer, module->doubt.unchecked_ctime);
        send(writer, TAG_DOUBT, start);
    }
    array_push(&writer->modules, id);
}

static void send_process(struct stream_writer *writer, module_id id) {
    const struct jit_process *process = trace_module(writer->trace, id)->process;
    size_t start = writer->fields.count;
    refer(writer, TAG_MODULE, id, define_module);
    put(writer, zigzag(process->pid));
    put_string(writer, process->comm);
    put(writer, process->start_time);
    put(writer, process->end_time);
    refer(writer, TAG_MODULE, process->parent, define_module);
    put_string(writer, process->jitdump);
    for (size_t i = 0, count = put_count(writer, process->regions.count); i < count; i++) {
        put(writer, process->regions.items[i].start);
        put(writer, process->regions.items[i].end - process->regions.items[i].start);
    }
    for (size_t i = 0, count = put_count(writer, trace_loaded_count(writer->trace, process));
         i < count; i++)
        put_string(writer, trace_loaded(writer->trace, process, i));
    send(writer, TAG_PROCESS, start);
}

// Generated code brings its process, and that its ancestors, the oldest first.
static void put_module(struct stream_writer *writer, module_id id) {
    AUTO_ARRAY ARRAY(module_id) line = {0};
    for (module_id each = id; trace_module(writer->trace, each)->process &&
                              !*array_at(&writer->numbers[TAG_MODULE], each);
         each = trace_module(writer->trace, each)->process->parent)
        array_push(&line, each);
    while (line.count)
        send_process(writer, line.items[--line.count]);
    refer(writer, TAG_MODULE, id, define_module);
}

static void put_frames(struct stream_writer *writer, frames_id id) {
    struct frames frames = trace_frames(writer->trace, id);
    put(writer, frames.count);
    for (const struct frame *frame = frames.items; frames.count--; frame++) {
        put_string(writer, frame->function);
        put_string(writer, frame->symbol);
        put_string(writer, frame->file);
        put(writer, frame->line);
        put(writer, frame->kind);
    }
}

static void put_finding(struct stream_writer *writer, struct finding finding) {
    put(writer, finding.depth);
    put_reason(writer, finding.no_name);
    put_reason(writer, finding.no_lines);
    put_frames(writer, finding.frames);
    put(writer, finding.skips_caller);
    put_reason(writer, finding.ambiguity);
    if (finding.ambiguity)
        put_frames(writer, finding.other_names);
    if (finding.function_start)
        put(writer, finding.function_start);
}

static void define_location(struct stream_writer *writer, location_id id) {
    const struct location *location = trace_location(writer->trace, id);
    put_module(writer, location->facts.module);
    put(writer, location->facts.offset);
    put(writer, location->facts.version);
    put(writer, location->facts.flags);
    put_reason(writer, location->facts.no_module);
    put_finding(writer, location->finding);
    array_push(&writer->locations, (struct written_location){id, location->finding});
}

static void define_stack(struct stream_writer *writer, stack_id id) {
    struct stack stack = trace_stack(writer->trace, id);
    put_reason(writer, stack.end);
    put(writer, stack.depth);
    for (size_t i = 0; i < stack.depth; i++)
        refer(writer, TAG_LOCATION, stack.locations[i], define_location);
}

static void define_placement(struct stream_writer *writer, placement_id id) {
    const uint64_t *biases = interner_bytes(&writer->trace->placements, id);
    size_t count = interner_size(&writer->trace->placements, id) / sizeof *biases;
    put(writer, count);
    for (size_t i = 0; i < count; i++)
        put(writer, biases[i]);
}

static void define_thread(struct stream_writer *writer, thread_id id) {
    const struct thread *thread = trace_thread(writer->trace, id);
    put_recording(writer, thread->recording);
    put(writer, zigzag(thread->pid));
    put(writer, zigzag(thread->tid));
    put_string(writer, thread->comm);
    put_module(writer, thread->jit);
    if (thread->name)
        put_string(writer, thread->name);
}

struct stream_writer *stream_writer_create(const struct trace *trace, FILE *out, struct pool *pool,
                                           struct stream_claims claims) {
    struct stream_writer *writer = NEW(struct stream_writer);
    writer->trace = trace;
    writer->blocks = block_writer_create(out, pool);
    writer->claims = claims;
    return writer;
}

static void define_layout(struct stream_writer *writer, layout_id id) {
    const struct layout *layout = trace_layout(writer->trace, id);
    put_string(writer, layout->event);
    put_string(writer, layout->format);
    put(writer, layout->long_size);
    put(writer, layout->prefix_size);
    put(writer, layout->field_count);
    for (const struct field *field = layout->fields; field < layout->fields + layout->field_count;
         field++) {
        put_string(writer, field->name);
        put(writer, field->kind);
        put(writer, field->flags);
        put(writer, field->offset);
        put(writer, field->size);
        put(writer, field->number_size);
    }
}

static void send_payload(struct stream_writer *writer, const struct payload *payload) {
    refer(writer, TAG_LAYOUT, payload->layout, define_layout);
    put(writer, payload->size);
    buffer_add(&writer->fields, payload->bytes, payload->size);
    send(writer, TAG_PAYLOAD, 0);
}

static void send_snapshot(struct stream_writer *writer, enum stream_tag tag,
                          const struct suspended_unwind *suspended) {
    const struct snapshot *snapshot = &suspended->snapshot;
    put(writer, suspended->depth);
    put(writer, snapshot->architecture);
    put(writer, snapshot->pc);
    put(writer, snapshot->pc_flags);
    put(writer, snapshot->known_registers);
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (snapshot->known_registers >> number & 1)
            put(writer, snapshot->registers[number]);
    for (size_t i = 0, count = put_count(writer, suspended->mapping_count); i < count; i++) {
        put_module(writer, suspended->mappings[i].module);
        put(writer, suspended->mappings[i].start);
        put(writer, suspended->mappings[i].end - suspended->mappings[i].start);
        put(writer, suspended->mappings[i].offset);
    }
    put(writer, snapshot->stack_address);
    put(writer, (snapshot->stack_is_cut ? SNAPSHOT_CUT : 0U) |
                    (snapshot->is_precise ? SNAPSHOT_PRECISE : 0U));
    put(writer, snapshot->stack_size);
    buffer_add(&writer->fields, snapshot->stack, snapshot->stack_size);
    send(writer, tag, 0);
}

void stream_writer_add(struct stream_writer *writer, const struct sample *sample,
                       const struct suspended_unwind *suspended) {
    if (suspended)
        send_snapshot(writer, sample->event ? TAG_SNAPSHOT : TAG_SPAN_SNAPSHOT, suspended);
    if (sample->payload)
        send_payload(writer, sample->payload);
    if (sample->event)
        put_in_order(writer, TAG_EVENT, sample->event, define_event);
    refer(writer, TAG_THREAD, sample->thread, define_thread);
    refer(writer, TAG_STACK, sample->stack, define_stack);
    refer(writer, TAG_PLACEMENT, sample->placement, define_placement);
    put(writer, sample->has_time);
    put(writer, sample->has_time ? zigzag((int64_t)(sample->time - writer->time)) : 0);
    put(writer, zigzag(sample->cpu));
    put(writer, sample->period);
    put(writer, sample->count);
    if (sample->span)
        put(writer, sample->span);
    // A reader that knows nothing of spans skips them, and must get the same times.
    send(writer, sample->event ? TAG_SAMPLE : TAG_SPAN, 0);
    if (sample->has_time && sample->event)
        writer->time = sample->time;
}

void stream_writer_flush(struct stream_writer *writer) {
    block_writer_flush(writer->blocks);
}

static void send_search(struct stream_writer *writer, module_id id) {
    const struct module *module = trace_module(writer->trace, id);
    put_module(writer, id);
    // A reader that knows nothing of archives would apply the archive's offsets to the member.
    put_string(writer, module->member_offset ? 0 : module->found_build_id);
    put(writer, module->trust);
    put(writer, PART_COUNT);
    for (size_t part = 0; part < PART_COUNT; part++)
        put_string(writer, module->part_file[part]);
    for (size_t i = 0, count = put_count(writer, module->attempts.count); i < count; i++) {
        put_string(writer, module->attempts.items[i].place);
        put_reason(writer, module->attempts.items[i].outcome);
        put_string(writer, module->attempts.items[i].detail);
    }
    put(writer, module->member_offset);
    if (module->member_offset)
        put_string(writer, module->found_build_id);
    if (module->release) {
        put_string(writer, module->release);
        put_string(writer, module->package);
    }
    send(writer, TAG_SEARCH, 0);
}

// A process that was still running may have added to its map since.
static void send_later_findings(struct stream_writer *writer) {
    ARRAY_EACH(written, &writer->locations) {
        const struct finding *finding = &trace_location(writer->trace, written->id)->finding;
        if (memcmp(finding, &written->finding, sizeof *finding) == 0)
            continue;
        put(writer, writer->numbers[TAG_LOCATION].items[written->id]);
        put_finding(writer, *finding);
        send(writer, TAG_FINDING, 0);
    }
}

static void send_totals(struct stream_writer *writer, recording_id id) {
    const struct recording *recording = trace_recording(writer->trace, id);
    put_recording(writer, id);
    put(writer, recording->lost);
    put(writer, recording->throttles);
    put(writer, recording->map_timeouts);
    put_string(writer, recording->damage);
    if (recording->lived) {
        put(writer, recording->lived);
        put(writer, recording->ran);
    }
    send(writer, TAG_TOTALS, 0);
}

void stream_writer_finish(struct stream_writer *writer) {
    const struct trace *trace = writer->trace;
    send_later_findings(writer);
    for (size_t i = 0; i < writer->modules.count; i++) {
        if (trace_module(trace, writer->modules.items[i])->process)
            send_process(writer, writer->modules.items[i]);
        send_search(writer, writer->modules.items[i]);
    }
    // All of them, since a later recording may have added to the flags of an earlier one's.
    for (event_id id = 1; id < trace->events.count; id++) {
        define_event(writer, id);
        send(writer, TAG_EVENT, 0);
    }
    for (recording_id id = 1; id < trace->recordings.count; id++)
        send_totals(writer, id);
    put(writer, trace_is_whole(trace));
    send(writer, TAG_END, 0);
    block_writer_finish(writer->blocks);

    for (size_t tag = 0; tag < TAG_LIMIT; tag++)
        array_deinit(&writer->numbers[tag]);
    array_deinit(&writer->fields);
    array_deinit(&writer->modules);
    array_deinit(&writer->locations);
    free(writer);
}
