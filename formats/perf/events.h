// The events of a perf recording: how each lays out its samples, and which one a record is from.
#pragma once

#include "formats/perf/tracepoints.h"
#include "libtrace/read/record.h"

struct perf_event {
    uint32_t type;
    uint64_t config, period, flags;
    uint64_t sample_type, read_format, branch_type, user_registers;
    uint32_t snapshot_size, max_stack;
    uint32_t deepest_chain; // of the samples that have been read, if max_stack is 0
    int32_t clock;
    string_id name;   // as the recording gives it, or 0
    event_id id;      // 0 until perf_events_publish
    layout_id layout; // from then on; 0 if its samples have no fields
    bool is_off_cpu;
    enum sample_role role;
};

// Zeroed, it is empty.
struct perf_events {
    ARRAY(struct perf_event) list;
    struct map by_id; // the kernel's id -> index + 1
    size_t published;
    struct map name_uses;
    struct tracepoints tracepoints;
};

void perf_events_deinit(struct perf_events *events);

// Adds an event from a perf_event_attr of any size, and the 64-bit ids of its instances.
bool perf_events_add(struct perf_events *events, struct cursor attr, struct cursor ids,
                     struct error *error);

// Steps over a perf_event_attr by the size that it states, and returns it.
struct cursor perf_attr_split(struct cursor *cursor);

// NULL if no event has the id.
struct perf_event *perf_events_find(const struct perf_events *events, uint64_t id);

// The event that the body of a kernel record belongs to. NULL if there is none, or for a sample
// whose id is unknown.
const struct perf_event *perf_events_of_record(const struct perf_events *events, uint32_t type,
                                               struct cursor body);

// The time of a kernel record. False if it has none.
bool perf_record_time(const struct perf_event *event, uint32_t type, struct cursor body,
                      uint64_t *time);

// The same for its thread, and for its CPU, which is NOT_RECORDED if it has none.
bool perf_record_task(const struct perf_event *event, uint32_t type, struct cursor body,
                      struct task_ids *task);
int32_t perf_record_cpu(const struct perf_event *event, uint32_t type, struct cursor body);

// The kernel's id of the event's instance that wrote a record, or 0.
uint64_t perf_record_id(const struct perf_event *event, uint32_t type, struct cursor body);

// Whether it is the tracepoint sched:sched_switch, and whether it is that or context-switches.
bool perf_event_is_sched_switch(const struct perf_events *events, const struct trace *trace,
                                const struct perf_event *event);
bool perf_event_marks_stops(const struct perf_events *events, const struct trace *trace,
                            const struct perf_event *event);

// Whether it is the event of perf record --off-cpu.
bool perf_event_is_off_cpu(const struct trace *trace, const struct perf_event *event);

// A payload starts with these, whichever of them its event has.
struct payload_prefix {
    uint64_t address, weight;
};

// Adds to the trace the events that it lacks. Their names must have arrived by then. False, with
// the events added all the same, if the format of one cannot be read.
bool perf_events_publish(struct perf_events *events, struct trace *trace, struct error *error);
