// Turns the several ways in which perf tells of context switches into the records for them.
#pragma once

#include "formats/perf/header.h"
#include "formats/perf/order.h"
#include "formats/perf/sample.h"
#include "libtrace/read/reader.h"

// Set the first three, and zero the rest.
struct perf_switches {
    struct perf_header *header;
    struct record_queue *out;
    const struct recording_window *window; // may be NULL

    struct timing timing;
    uint64_t first_time, last_time, sampled_time;
    bool uses_tracepoint;  // sched_switch stands in for the kernel's own records of switches
    bool is_in_namespace;  // a tracepoint's numbers of threads are not those of the samples
    struct map tid_by_pid; // then, from the first to the second
    int32_t preempted_tid; // the last that sched_switch showed to be
    bool records_tell_preemption;
    size_t events_seen;
    bool may_have_any;       // by those events
    struct map last_written; // by buffer
    string_id prev_pid, prev_state, next_pid;
};

void perf_switches_deinit(struct perf_switches *switches);

// Takes each record that will be put in order, as it is read.
void perf_switches_see(struct perf_switches *switches, const struct perf_event *event,
                       const struct perf_record *record, uint64_t time);

// Takes the time of each record in order, before the record is given.
void perf_switches_advance(struct perf_switches *switches, uint64_t time);

// Whether perf_switches_add_sample would look at the payload of this event's next sample.
bool perf_switches_want_payload(const struct perf_switches *switches,
                                const struct perf_event *event);

// These take records in order: a thread's name, a switch, and a sample after it has been given.
void perf_switches_add_name(struct perf_switches *switches, struct task_ids task, uint64_t time);
void perf_switches_add_switch(struct perf_switches *switches, const struct queued_record *record);
void perf_switches_add_sample(struct perf_switches *switches, const struct perf_event *event,
                              const struct perf_sample *sample, const struct payload *payload);

// `is_cut` says that records are missing at the end, of which no record tells.
void perf_switches_end(struct perf_switches *switches, bool is_cut);
