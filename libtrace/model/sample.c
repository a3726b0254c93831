#include "libtrace/base/text.h"
#include "libtrace/model/trace.h"

enum event_unit event_unit_by_name(const char *name) {
    bool is_clock = text_starts_with(name, "cpu-clock") || text_starts_with(name, "task-clock");
    return is_clock ? UNIT_NANOSECONDS : UNIT_COUNT;
}

event_id trace_add_event(struct trace *trace, struct event event) {
    uint64_t *id = map_at(&trace->event_by_name, event.name);
    if (!*id) {
        *id = trace->events.count;
        event.unit = event.unit ?: event_unit_by_name(trace_text(trace, event.name));
        array_push(&trace->events, event);
    }
    struct event *known = &trace->events.items[*id];
    known->flags |= event.flags;
    known->unit = known->unit ?: event.unit;
    if (event.snapshot_size > known->snapshot_size)
        known->snapshot_size = event.snapshot_size;
    return (event_id)*id;
}

thread_id trace_add_thread(struct trace *trace, struct thread thread) {
    return interner_add(&trace->threads, &thread, sizeof thread);
}

recording_id trace_add_recording(struct trace *trace) {
    array_push(&trace->recordings, NEW(struct recording));
    return (recording_id)trace->recordings.count - 1;
}

bool trace_set_label(struct trace *trace, recording_id recording, string_id key, string_id value) {
    __typeof__(&trace_recording(trace, 0)->labels) labels =
        &trace_recording(trace, recording)->labels;
    size_t at = labels->count;
    while (at && strcmp(trace_text(trace, labels->items[at - 1].key), trace_text(trace, key)) >= 0)
        at--;
    if (at == labels->count || labels->items[at].key != key) {
        if (labels->count == MAX_LABELS)
            return false;
        array_push(labels, (struct label){0});
        memmove(labels->items + at + 1, labels->items + at,
                (labels->count - at - 1) * sizeof(struct label));
    }
    labels->items[at] = (struct label){key, value};
    return true;
}

string_id trace_label(const struct trace *trace, recording_id recording, const char *key) {
    ARRAY_EACH(label, &trace_recording(trace, recording)->labels)
        if (strcmp(trace_text(trace, label->key), key) == 0)
            return label->value;
    return 0;
}

bool trace_is_whole(const struct trace *trace) {
    ARRAY_EACH(recording, &trace->recordings)
        if ((*recording)->damage)
            return false;
    return true;
}
