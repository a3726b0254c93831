#include "formats/perf/events.h"

#include <inttypes.h>

#include "formats/perf/abi.h"
#include "libtrace/base/text.h"

enum { FIRST_ATTR_SIZE = 64 };

void perf_events_deinit(struct perf_events *events) {
    array_deinit(&events->list);
    map_deinit(&events->by_id);
    map_deinit(&events->name_uses);
    tracepoints_deinit(&events->tracepoints);
}

struct cursor perf_attr_split(struct cursor *cursor) {
    struct cursor size_field = cursor_range(*cursor, 4, 4);
    uint32_t size = cursor_u32(&size_field);
    return cursor_split(cursor, size ? size : FIRST_ATTR_SIZE, 1);
}

bool perf_events_add(struct perf_events *events, struct cursor attr, struct cursor ids,
                     struct error *error) {
    if (attr.left < FIRST_ATTR_SIZE || ids.overrun)
        return error_set(error, "the description of event %zu is damaged", events->list.count + 1);
    // The fields that an older attr lacks read as zero, which is what they mean then.
    struct perf_event event = {.type = cursor_u32(&attr)};
    cursor_take(&attr, 4);
    event.config = cursor_u64(&attr);
    event.period = cursor_u64(&attr);
    event.sample_type = cursor_u64(&attr);
    event.read_format = cursor_u64(&attr);
    event.flags = cursor_u64(&attr);
    cursor_take(&attr, 24);
    event.branch_type = cursor_u64(&attr);
    event.user_registers = cursor_u64(&attr);
    event.snapshot_size = cursor_u32(&attr);
    event.clock = (int32_t)cursor_u32(&attr);
    cursor_take(&attr, 12);
    event.max_stack = cursor_u16(&attr);
    array_push(&events->list, event);
    while (ids.left >= 8)
        *map_at(&events->by_id, cursor_u64(&ids)) = events->list.count;
    return true;
}

struct perf_event *perf_events_find(const struct perf_events *events, uint64_t id) {
    uint64_t number = map_get(&events->by_id, id);
    return number ? &events->list.items[number - 1] : NULL;
}

static size_t size_of_fields(const struct perf_event *event, uint64_t fields) {
    size_t size = 0;
    for (uint64_t present = event->sample_type & fields; present; present &= present - 1)
        size += 8;
    return size;
}

// A sample starts with its fields; any other record ends with a few of them.
static inline bool read_field(const struct perf_event *event, uint32_t type, struct cursor body,
                              uint64_t before_in_sample, uint64_t after_in_trailer,
                              uint64_t *value) {
    if (type == PERF_RECORD_SAMPLE)
        cursor_take(&body, size_of_fields(event, before_in_sample));
    else if (event->flags & ATTR_SAMPLE_ID_ALL)
        cursor_take(&body, body.left - 8 - size_of_fields(event, after_in_trailer));
    else
        return false;
    *value = cursor_u64(&body);
    return !body.overrun;
}

uint64_t perf_record_id(const struct perf_event *event, uint32_t type, struct cursor body) {
    uint64_t id = 0;
    if (event->sample_type & SAMPLE_IDENTIFIER)
        read_field(event, type, body, 0, 0, &id);
    else if (event->sample_type & SAMPLE_ID)
        read_field(event, type, body, SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME | SAMPLE_ADDR,
                   SAMPLE_STREAM_ID | SAMPLE_CPU, &id);
    return id;
}

const struct perf_event *perf_events_of_record(const struct perf_events *events, uint32_t type,
                                               struct cursor body) {
    const struct perf_event *first = events->list.items;
    if (events->list.count <= 1)
        return first;
    // perf sees to it that the id is at the same place for all events.
    uint64_t id = perf_record_id(first, type, body);
    const struct perf_event *event = perf_events_find(events, id);
    return event || (id && type == PERF_RECORD_SAMPLE) ? event : first;
}

bool perf_record_time(const struct perf_event *event, uint32_t type, struct cursor body,
                      uint64_t *time) {
    return (event->sample_type & SAMPLE_TIME) &&
           read_field(event, type, body, SAMPLE_IDENTIFIER | SAMPLE_IP | SAMPLE_TID,
                      SAMPLE_ID | SAMPLE_STREAM_ID | SAMPLE_CPU | SAMPLE_IDENTIFIER, time);
}

bool perf_record_task(const struct perf_event *event, uint32_t type, struct cursor body,
                      struct task_ids *task) {
    uint64_t both = 0;
    bool is_there =
        event->sample_type & SAMPLE_TID &&
        read_field(event, type, body, SAMPLE_IDENTIFIER | SAMPLE_IP,
                   SAMPLE_TIME | SAMPLE_ID | SAMPLE_STREAM_ID | SAMPLE_CPU | SAMPLE_IDENTIFIER,
                   &both);
    *task = (struct task_ids){(int32_t)both, (int32_t)(both >> 32)};
    return is_there;
}

int32_t perf_record_cpu(const struct perf_event *event, uint32_t type, struct cursor body) {
    uint64_t cpu, before = SAMPLE_IDENTIFIER | SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME | SAMPLE_ADDR |
                           SAMPLE_ID | SAMPLE_STREAM_ID;
    return event->sample_type & SAMPLE_CPU &&
                   read_field(event, type, body, before, SAMPLE_IDENTIFIER, &cpu)
               ? (int32_t)cpu
               : NOT_RECORDED;
}

static const struct tracepoint *tracepoint_of(const struct perf_events *events,
                                              const struct perf_event *event) {
    return event->type == TYPE_TRACEPOINT ? tracepoints_find(&events->tracepoints, event->config)
                                          : NULL;
}

bool perf_event_is_sched_switch(const struct perf_events *events, const struct trace *trace,
                                const struct perf_event *event) {
    const struct tracepoint *tracepoint = tracepoint_of(events, event);
    return event->type == TYPE_TRACEPOINT &&
           strcmp(trace_text(trace, tracepoint ? tracepoint->name : event->name),
                  "sched:sched_switch") == 0;
}

bool perf_event_marks_stops(const struct perf_events *events, const struct trace *trace,
                            const struct perf_event *event) {
    return (event->type == TYPE_SOFTWARE && event->config == SOFTWARE_CONTEXT_SWITCHES) ||
           perf_event_is_sched_switch(events, trace, event);
}

bool perf_event_is_off_cpu(const struct trace *trace, const struct perf_event *event) {
    return event->type == TYPE_SOFTWARE && event->config == SOFTWARE_BPF_OUTPUT &&
           text_starts_with(trace_text(trace, event->name), "offcpu-time");
}

// For a recording that lost its names with its end, or never had any.
static void add_default_name(struct buffer *name, const struct perf_event *event) {
    static const char *const hardware[] = {"cycles",
                                           "instructions",
                                           "cache-references",
                                           "cache-misses",
                                           "branches",
                                           "branch-misses",
                                           "bus-cycles",
                                           "stalled-cycles-frontend",
                                           "stalled-cycles-backend",
                                           "ref-cycles"};
    static const char *const software[] = {
        "cpu-clock",        "task-clock",   "page-faults",  "context-switches",
        "cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
        "emulation-faults", "dummy",        "bpf-output",   "cgroup-switches"};
    if (event->type == TYPE_HARDWARE && (uint32_t)event->config < LENGTH(hardware))
        buffer_add_text(name, hardware[(uint32_t)event->config]);
    else if (event->type == TYPE_SOFTWARE && event->config < LENGTH(software))
        buffer_add_text(name, software[event->config]);
    else if (event->type == TYPE_TRACEPOINT)
        buffer_format(name, "tracepoint-%" PRIu64, event->config);
    else if (event->type == TYPE_RAW)
        buffer_format(name, "r%" PRIx64, event->config);
    else
        buffer_format(name, "type-%" PRIu32 "/config=0x%" PRIx64 "/", event->type, event->config);

    const char *mode = event->flags & ATTR_EXCLUDE_KERNEL ? "u"
                       : event->flags & ATTR_EXCLUDE_USER ? "k"
                                                          : "";
    int precision = (int)(event->flags >> ATTR_PRECISE_SHIFT & 3);
    if (*mode || precision)
        buffer_format(name, ":%s%.*s", mode, precision, "ppp");
}

static string_id unique_name(struct perf_events *events, struct trace *trace,
                             const struct perf_event *event) {
    AUTO_ARRAY struct buffer name = {0};
    const struct tracepoint *tracepoint = tracepoint_of(events, event);
    if (event->name || tracepoint)
        buffer_add_text(&name, trace_text(trace, event->name ?: tracepoint->name));
    else
        add_default_name(&name, event);
    uint64_t uses = ++*map_at(&events->name_uses, trace_add_text(trace, buffer_text(&name)));
    if (uses > 1)
        buffer_format(&name, "#%" PRIu64, uses);
    return trace_add_text(trace, buffer_text(&name));
}

// A tracepoint's own field of that name comes first.
static void add_prefix_field(struct trace *trace, field_list *fields, const char *name,
                             enum field_kind kind, size_t offset) {
    struct field added = {
        trace_add_text(trace, name), kind, FIELD_IN_PREFIX, (uint32_t)offset, 8, 8};
    ARRAY_EACH(field, fields)
        if (field->name == added.name)
            return;
    array_push(fields, added);
}

static bool add_layout(const struct perf_events *events, struct trace *trace,
                       struct perf_event *event) {
    const struct tracepoint *tracepoint =
        event->sample_type & SAMPLE_RAW ? tracepoint_of(events, event) : NULL;
    AUTO_ARRAY field_list fields = {0};
    struct layout layout = {.event = trace_event(trace, event->id)->name};
    if (tracepoint) {
        layout.format = tracepoint->format;
        layout.long_size = tracepoint->long_size;
        if (!tracepoint_read_fields(trace, trace_text(trace, layout.format), layout.long_size,
                                    MAX_FIELDS - 2, &fields))
            return false;
    }
    size_t own_count = fields.count;
    if (event->sample_type & SAMPLE_ADDR)
        add_prefix_field(trace, &fields, "addr", FIELD_ADDRESS,
                         offsetof(struct payload_prefix, address));
    if (event->sample_type & (SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT))
        add_prefix_field(trace, &fields, "weight", FIELD_UNSIGNED,
                         offsetof(struct payload_prefix, weight));
    layout.prefix_size = fields.count > own_count ? sizeof(struct payload_prefix) : 0;
    layout.field_count = (uint32_t)fields.count;
    event->layout = fields.count ? trace_add_layout(trace, &layout, fields.items) : 0;
    return true;
}

bool perf_events_publish(struct perf_events *events, struct trace *trace, struct error *error) {
    bool all_read = true;
    for (; events->published < events->list.count; events->published++) {
        struct perf_event *event = &events->list.items[events->published];
        // perf adds this one to collect mappings; it never fires.
        if (event->type == TYPE_SOFTWARE && event->config == SOFTWARE_DUMMY)
            continue;
        struct event published = {.name = unique_name(events, trace, event)};
        event->is_off_cpu = perf_event_is_off_cpu(trace, event);
        if (perf_event_marks_stops(events, trace, event))
            published.flags |= EVENT_MARKS_STOPS;
        if (event->sample_type & (SAMPLE_CALLCHAIN | SAMPLE_STACK_USER) || event->is_off_cpu)
            published.flags |= EVENT_HAS_CALL_CHAINS;
        if (event->flags & ATTR_EXCLUDE_KERNEL)
            published.flags |= EVENT_EXCLUDES_KERNEL;
        if (event->sample_type & SAMPLE_STACK_USER)
            published.snapshot_size = event->snapshot_size;
        if (event->type == TYPE_SOFTWARE && event->config <= SOFTWARE_TASK_CLOCK)
            published.unit = UNIT_NANOSECONDS;
        event->id = trace_add_event(trace, published);
        if (!add_layout(events, trace, event))
            all_read = error_set(error, "the format of %s is damaged, or has over %d fields",
                                 trace_event_name(trace, event->id), MAX_FIELDS - 2);
    }
    return all_read;
}
