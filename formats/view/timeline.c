#include "formats/view/timeline.h"

#include "formats/stream/tags.h"

// A row takes some four bytes of the page.
enum { MOST_ROWS = 600000, MOST_STEPS = 8192, FEWEST_STEPS = 16 };

void timeline_init(struct timeline *timeline, struct trace *trace) {
    *timeline = (struct timeline){0};
    subjects_init(&timeline->threads, trace, BY_THREAD, NULL);
}

void timeline_deinit(struct timeline *timeline) {
    ARRAY_EACH(track, &timeline->tracks)
        array_deinit(&track->rows);
    array_deinit(&timeline->tracks);
    array_deinit(&timeline->lanes);
    array_deinit(&timeline->starts);
    array_deinit(&timeline->lane_by_thread);
    map_deinit(&timeline->track_numbers);
    subjects_deinit(&timeline->threads);
}

// A lane goes by its thread's last name.
static uint32_t lane_of(struct timeline *timeline, thread_id thread) {
    uint32_t *lane = array_at(&timeline->lane_by_thread, thread);
    if (*lane && timeline->lanes.items[*lane].last_thread == thread)
        return *lane;
    *lane = subject_of_sample(&timeline->threads, &(struct sample){.thread = thread});
    *array_at(&timeline->lanes, *lane) =
        (struct lane){trace_thread(timeline->threads.trace, thread)->recording, thread};
    return *lane;
}

// As for trace-filter --time, a recording starts with its spans, or else with its first sample.
uint64_t timeline_time(struct timeline *timeline, recording_id recording, uint64_t time) {
    uint64_t *start = array_at(&timeline->starts, recording);
    if (!*start)
        *start = 1 + (trace_recording(timeline->threads.trace, recording)->spans_from ?: time);
    return time >= *start ? time - (*start - 1) : 0;
}

void timeline_add(struct timeline *timeline, const struct sample *sample, uint32_t shape) {
    uint32_t lane = lane_of(timeline, sample->thread);
    uint64_t *number =
        map_at(&timeline->track_numbers, map_key(sample->event, 2 * lane + sample->has_time));
    if (!*number) {
        array_push(
            &timeline->tracks,
            (struct track){.event = sample->event, .lane = lane, .has_times = sample->has_time});
        *number = timeline->tracks.count;
    }
    uint64_t time =
        sample->has_time
            ? timeline_time(timeline, timeline->lanes.items[lane].recording, sample->time)
            : 0;
    uint64_t end = time + (sample->has_time && sample->span > SPAN_SAMPLED ? sample->period : 0);
    timeline->length = end > timeline->length ? end : timeline->length;
    struct track_row *row = array_add(&timeline->tracks.items[*number - 1].rows);
    *row = (struct track_row){time, sample->period, sample->count, shape};
}

struct joining {
    const struct stack_table *stacks;
    ARRAY(size_t) last_rows; // by shape: an index that may be from another track
};

// A wait that is longer than the step stays as it is, so that a stall can still be seen.
static void join_rows(struct joining *joining, struct track *track, uint64_t step) {
    struct track_row *rows = track->rows.items;
    size_t kept = 0;
    for (size_t i = 0; i < track->rows.count; i++) {
        struct track_row row = rows[i];
        if (track->has_times && row.count == 1 && row.weight > step &&
            stack_table_span(joining->stacks, row.shape) > SPAN_SAMPLED) {
            rows[kept++] = row;
            continue;
        }
        row.time -= row.time % step;
        size_t *last = array_at(&joining->last_rows, row.shape);
        if (*last && *last <= kept && rows[*last - 1].shape == row.shape &&
            rows[*last - 1].time == row.time) {
            rows[*last - 1].weight += row.weight;
            rows[*last - 1].count += row.count;
        } else {
            rows[kept] = row;
            *last = ++kept;
        }
    }
    track->rows.count = kept;
}

static size_t count_rows(const struct timeline *timeline) {
    size_t rows = 0;
    ARRAY_EACH(track, &timeline->tracks)
        rows += track->rows.count;
    return rows;
}

// Steps are a microsecond times a power of two, so that each is made of whole smaller ones.
void timeline_coarsen(struct timeline *timeline, const struct stack_table *stacks) {
    struct joining joining = {.stacks = stacks};
    ARRAY_EACH(track, &timeline->tracks)
        if (!track->has_times)
            join_rows(&joining, track, 1);
    uint64_t step = 1000;
    while (timeline->length / step > MOST_STEPS)
        step *= 2;
    for (; count_rows(timeline) > MOST_ROWS && timeline->length / step >= FEWEST_STEPS; step *= 2) {
        ARRAY_EACH(track, &timeline->tracks)
            if (track->has_times)
                join_rows(&joining, track, step);
        timeline->step = step;
    }
    array_deinit(&joining.last_rows);
}

// Column by column, which compresses best.
static void add_rows(struct buffer *numbers, const struct track *track) {
    uint64_t time = 0, weight = 0;
    ARRAY_EACH(row, &track->rows) {
        buffer_add_varint(numbers, zigzag((int64_t)(row->time - time)));
        time = row->time;
    }
    ARRAY_EACH(row, &track->rows) {
        buffer_add_varint(numbers, zigzag((int64_t)(row->weight - weight)));
        weight = row->weight;
    }
    ARRAY_EACH(row, &track->rows)
        buffer_add_varint(numbers, row->count);
    ARRAY_EACH(row, &track->rows)
        buffer_add_varint(numbers, row->shape);
}

void timeline_write(struct timeline *timeline, const uint32_t *series_by_event, json_t *page,
                    struct buffer *numbers) {
    const struct trace *trace = timeline->threads.trace;
    subjects_finish(&timeline->threads);
    json_t *lanes = allocated(json_array());
    for (size_t i = 1; i < timeline->lanes.count; i++) {
        const struct subject *thread = &timeline->threads.list.items[i];
        json_append(lanes,
                    json_pack("{s:o,s:o*,s:i}", "name", json_text(trace_text(trace, thread->name)),
                              "host", json_trace_text(trace, thread->host), "recording",
                              (int)timeline->lanes.items[i].recording - 1));
    }
    json_put(page, "lanes", lanes);
    json_put(page, "length", json_count(timeline->length));
    json_put(page, "step", json_count(timeline->step));
    buffer_add_varint(numbers, timeline->tracks.count);
    ARRAY_EACH(track, &timeline->tracks) {
        buffer_add_varint(numbers, series_by_event[track->event] - 1);
        buffer_add_varint(numbers, track->lane - 1);
        buffer_add_varint(numbers, track->has_times);
        buffer_add_varint(numbers, track->rows.count);
        add_rows(numbers, track);
    }
}
