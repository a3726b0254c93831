#include "formats/json/json_info.h"

#include "formats/json/json.h"

void json_info_deinit(struct json_info *info) {
    array_deinit(&info->events);
}

void json_info_add(struct json_info *info, const struct sample *sample) {
    struct event_total *total = array_at(&info->events, sample->event);
    total->samples += sample->count;
    total->period += sample->period;
    if (!sample->has_time)
        return;
    if (!info->has_time || sample->time < info->first_time)
        info->first_time = sample->time;
    if (sample->time > info->last_time)
        info->last_time = sample->time;
    info->has_time = true;
}

static json_t *events_array(struct json_info *info, const struct trace *trace) {
    json_t *events = allocated(json_array());
    for (event_id id = 1; id < trace->events.count; id++) {
        const struct event_total *total = array_at(&info->events, id);
        json_append(events,
                    json_pack("{s:o,s:o,s:o}", "name",
                              json_trace_text(trace, trace_event(trace, id)->name), "samples",
                              json_count(total->samples), "period", json_count(total->period)));
    }
    return events;
}

static void put_origin(json_t *object, const struct trace *trace, const struct recording *origin) {
    json_put(object, "arch", json_trace_text(trace, origin->arch));
    json_put(object, "host", json_trace_text(trace, origin->host));
    json_put(object, "kernel", json_trace_text(trace, origin->kernel_release));
    json_put(object, "command_line", json_trace_text(trace, origin->command_line));
    json_put(object, "lost", json_count(origin->lost));
}

static void keep_if_same(string_id *shared, string_id other) {
    *shared = *shared == other ? other : 0;
}

void json_info_write(struct json_info *info, const struct trace *trace, FILE *out) {
    json_t *recordings = allocated(json_array());
    struct recording all = {0};
    for (recording_id id = 1; id < trace->recordings.count; id++) {
        const struct recording *recording = trace_recording(trace, id);
        json_t *object = allocated(json_object());
        put_origin(object, trace, recording);
        json_put(object, "labels", json_labels(trace, id));
        json_put(object, "damage", json_trace_text(trace, recording->damage));
        json_append(recordings, object);
        all.lost += recording->lost;
        if (id == 1)
            all = *recording;
        keep_if_same(&all.arch, recording->arch);
        keep_if_same(&all.host, recording->host);
        keep_if_same(&all.kernel_release, recording->kernel_release);
        keep_if_same(&all.command_line, recording->command_line);
    }
    json_t *object = allocated(json_object());
    json_put(object, "events", events_array(info, trace));
    put_origin(object, trace, &all);
    if (info->has_time) {
        json_put(object, "start_ns", json_count(info->first_time));
        json_put(object, "end_ns", json_count(info->last_time));
    }
    json_put(object, "complete", json_boolean(trace_is_whole(trace)));
    json_put(object, "recordings", recordings);
    json_write(object, out);
}
