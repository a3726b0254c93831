// Decodes a PERF_RECORD_SAMPLE.
#pragma once

#include "formats/perf/events.h"
#include "libtrace/read/record.h"

enum { LBR_DEPTH = 32, DEFAULT_MAX_STACK = 127 };

// It points into the record, and into itself.
struct perf_sample {
    struct task_ids task;
    uint64_t time, period;
    int32_t cpu;
    struct cursor counters; // under leader sampling, the values of the group
    struct payload_prefix prefix;
    struct cursor raw;
    uint32_t chain_depth;
    uint64_t cookie; // of the user call chain that comes later; 0 if none does
    struct recorded_stack stack;
    struct snapshot snapshot;
    uint64_t call_sites[LBR_DEPTH];
};

// False if the record is too short for its fields.
bool perf_sample_decode(const struct perf_event *event, enum architecture architecture,
                        uint16_t misc, struct cursor body, struct perf_sample *sample);

// Completes a sample that has a cookie. The entries must last as long as the sample.
void perf_sample_add_user_chain(struct perf_sample *sample, struct cursor entries);

// Takes the next of a sample's counters. False when there are no more.
bool perf_sample_next_counter(const struct perf_event *event, struct perf_sample *sample,
                              uint64_t *id, uint64_t *value);

// From the name that uname gives it, or failing that from the registers that an event samples.
enum architecture perf_architecture(const char *name, const struct perf_events *events);
