// The page's samples: one track for each event and thread, so that the page can add up any span of
// time and any threads.
#pragma once

#include "formats/json/json.h"
#include "formats/view/stack_table.h"

struct track_row {
    uint64_t time; // from the start of its recording
    uint64_t weight, count;
    uint32_t shape; // see stack_table.h
};

struct track {
    event_id event;
    uint32_t lane;
    bool has_times;
    ARRAY(struct track_row) rows;
};

struct lane {
    recording_id recording;
    thread_id last_thread;
};

struct timeline {
    ARRAY(struct track) tracks; // in the order of their first samples
    ARRAY(struct lane) lanes;   // by subject
    ARRAY(uint64_t) starts;     // by recording, + 1
    uint64_t length;            // of the longest recording
    uint64_t step;              // what times were rounded down to, or 0

    struct subjects threads;
    ARRAY(uint32_t) lane_by_thread;
    struct map track_numbers;
};

void timeline_init(struct timeline *timeline, struct trace *trace);
void timeline_deinit(struct timeline *timeline);

// Takes the samples in the order they were read.
void timeline_add(struct timeline *timeline, const struct sample *sample, uint32_t shape);

// A time of the recording, as the page counts it.
uint64_t timeline_time(struct timeline *timeline, recording_id recording, uint64_t time);

// Joins rows that are near in time until a browser can take them. No sum changes.
void timeline_coarsen(struct timeline *timeline, const struct stack_table *stacks);

// Puts "lanes", "length" and "step" in the object, and adds the tracks to `numbers`.
void timeline_write(struct timeline *timeline, const uint32_t *series_by_event, json_t *page,
                    struct buffer *numbers);
