#include "formats/perf/switches.h"

#include "formats/perf/abi.h"
#include "libtrace/base/nanoseconds.h"
#include "libtrace/base/text.h"

// In sched_switch's prev_state. A thread with none of these could have run on.
enum { SLEEPING_STATES = 0xff };

void perf_switches_deinit(struct perf_switches *switches) {
    map_deinit(&switches->tid_by_pid);
    map_deinit(&switches->last_written);
}

static void give(struct perf_switches *switches, struct record record) {
    array_push(switches->out, record);
}

// The kernel tells of a loss only when it next writes to that buffer. The loss began after the
// record before, in the same buffer: there is one for each CPU, and an id belongs to one.
void perf_switches_see(struct perf_switches *switches, const struct perf_event *event,
                       const struct perf_record *record, uint64_t time) {
    const struct perf_events *events = switches->header->events;
    for (; switches->events_seen < events->list.count; switches->events_seen++) {
        const struct perf_event *each = &events->list.items[switches->events_seen];
        switches->may_have_any |=
            each->flags & ATTR_CONTEXT_SWITCH || each->type == TYPE_TRACEPOINT;
    }
    if (!switches->may_have_any)
        return;
    int32_t cpu = perf_record_cpu(event, record->type, record->body);
    uint64_t buffer = cpu == NOT_RECORDED ? perf_record_id(event, record->type, record->body)
                                          : map_key(UINT32_MAX, (uint32_t)cpu);
    uint64_t *last = map_at(&switches->last_written, buffer);
    if (record->type == PERF_RECORD_LOST)
        give(switches, (struct record){.kind = RECORD_GAP,
                                       .time = *last && *last < time ? *last : time - !!time,
                                       .gap_end = time});
    *last = time;
}

static bool is_clock(const struct perf_event *event) {
    return event->type == TYPE_SOFTWARE && event->config <= SOFTWARE_TASK_CLOCK;
}

// A hybrid CPU has one such event for each kind of core.
static bool counts_cycles(const struct trace *trace, const struct perf_event *event) {
    const char *name = trace_text(trace, event->name);
    return (event->type == TYPE_HARDWARE && !(uint32_t)event->config) || strstr(name, "/cycles") ||
           strstr(name, "cpu_cycles");
}

static void choose_cpu_events(struct perf_switches *switches) {
    struct perf_events *events = switches->header->events;
    const struct perf_event *clock = NULL;
    ARRAY_EACH(event, &events->list)
        clock = !clock && is_clock(event) && event->period ? event : clock;
    ARRAY_EACH(event, &events->list) {
        if (clock ? event != clock
                  : !event->period || !counts_cycles(switches->header->trace, event))
            continue;
        event->role = ROLE_ON_CPU;
        switches->timing.has_cpu_samples = true;
        switches->timing.cpu_samples_lack_kernel = event->flags & ATTR_EXCLUDE_KERNEL;
        uint64_t interval = event->flags & ATTR_FREQUENCY ? SECOND / event->period
                            : clock                       ? event->period
                                                          : 0;
        switches->timing.cpu_interval = interval < UINT32_MAX * SECOND ? interval : 0;
    }
}

static bool is_system_wide(const struct perf_switches *switches) {
    const struct perf_target *target = &switches->header->target;
    return target->kind ? target->kind == TARGET_SYSTEM
                        : !(switches->header->events->list.items[0].flags & ATTR_ENABLE_ON_EXEC);
}

// A thread that moves to a CPU that is not recorded would seem to wait.
static bool lacks_cpus(const struct perf_switches *switches) {
    const struct perf_target *target = &switches->header->target;
    return target->cpus && target->cpus < target->online_cpus && target->kind == TARGET_SYSTEM;
}

static void choose_wait_source(struct perf_switches *switches) {
    struct perf_events *events = switches->header->events;
    struct trace *trace = switches->header->trace;
    bool has_switches = false, has_every_sched_switch = false, has_off_cpu = false;
    ARRAY_EACH(event, &events->list) {
        has_switches |= event->flags & ATTR_CONTEXT_SWITCH && event->flags & ATTR_SAMPLE_ID_ALL;
        has_every_sched_switch |= perf_event_is_sched_switch(events, trace, event) &&
                                  tracepoints_find(&events->tracepoints, event->config) &&
                                  event->sample_type & SAMPLE_RAW &&
                                  !(event->flags & ATTR_FREQUENCY) && event->period <= 1;
        if (perf_event_marks_stops(events, trace, event))
            event->role = ROLE_STOP;
        if (perf_event_is_off_cpu(trace, event))
            event->role = ROLE_OFF_CPU;
        has_off_cpu |= event->role == ROLE_OFF_CPU;
    }
    // Without the whole system, sched_switch does not show a thread coming back.
    switches->uses_tracepoint = !has_switches && has_every_sched_switch && is_system_wide(switches);
    if ((has_switches || switches->uses_tracepoint) && !lacks_cpus(switches))
        switches->timing.waits = WAITS_BY_SWITCHES;
    else if (has_off_cpu)
        switches->timing.waits = WAITS_BY_SAMPLES;
    switches->prev_pid = trace_add_text(trace, "prev_pid");
    switches->prev_state = trace_add_text(trace, "prev_state");
    switches->next_pid = trace_add_text(trace, "next_pid");
}

static bool has_window(const struct perf_switches *switches) {
    return switches->window &&
           trace_recording(switches->header->trace, switches->header->recording)->monotonic_clock;
}

void perf_switches_advance(struct perf_switches *switches, uint64_t time) {
    if (time > switches->last_time && time < FIRST_MADE_UP_TIME)
        switches->last_time = time;
    if (switches->first_time || !time)
        return;
    uint64_t start = has_window(switches) ? switches->window->start : 0;
    switches->first_time = time = start && start < time ? start : time;
    choose_cpu_events(switches);
    choose_wait_source(switches);
    struct recording *recording =
        trace_recording(switches->header->trace, switches->header->recording);
    recording->has_spans = switches->timing.waits;
    recording->spans_from = switches->timing.waits ? time : 0;
    give(switches,
         (struct record){.kind = RECORD_TIMING, .time = time, .timing = switches->timing});
}

// perf names the first thread of a process too where it was told to record only another.
void perf_switches_add_name(struct perf_switches *switches, struct task_ids task, uint64_t time) {
    const struct perf_target *target = &switches->header->target;
    if (!time && (target->kind != TARGET_THREADS || map_get(&target->threads, (uint32_t)task.tid)))
        give(switches, (struct record){.kind = RECORD_PRESENT, .task = task});
}

void perf_switches_add_switch(struct perf_switches *switches, const struct queued_record *record) {
    const struct perf_event *event = &switches->header->events->list.items[record->event];
    struct cursor body = cursor_over(record->body, record->size);
    struct task_ids task;
    if (!perf_record_task(event, record->type, body, &task) || switches->uses_tracepoint)
        return;
    // Only since Linux 4.17 does the record itself say so.
    bool is_preempted =
        record->misc & MISC_SWITCH_OUT_PREEMPT || task.tid == switches->preempted_tid;
    int32_t cpu = perf_record_cpu(event, record->type, body);
    switches->records_tell_preemption |= record->misc & MISC_SWITCH_OUT_PREEMPT;
    if (task.tid == switches->preempted_tid)
        switches->preempted_tid = 0;
    struct record *given = array_add(switches->out);
    *given = (struct record){.kind = record->misc & MISC_SWITCH_OUT ? RECORD_SWITCH_OUT
                                                                    : RECORD_SWITCH_IN,
                             .task = task,
                             .time = record->time,
                             .switched = {cpu, is_preempted}};
}

static bool find_number(const struct perf_switches *switches, const struct payload *payload,
                        string_id name, uint64_t *number) {
    struct field_value value;
    if (!field_find(switches->header->trace, payload, name, &value) ||
        !field_is_number(value.field))
        return false;
    *number = field_take_number(&value);
    return true;
}

bool perf_switches_want_payload(const struct perf_switches *switches,
                                const struct perf_event *event) {
    return event->role == ROLE_STOP && !switches->records_tell_preemption;
}

void perf_switches_add_sample(struct perf_switches *switches, const struct perf_event *event,
                              const struct perf_sample *sample, const struct payload *payload) {
    if (event->role == ROLE_ON_CPU && sample->task.tid)
        switches->sampled_time += switches->timing.cpu_interval;
    uint64_t state, previous, next;
    if (!perf_switches_want_payload(switches, event) ||
        !find_number(switches, payload, switches->prev_state, &state))
        return;
    bool is_preempted = !(state & SLEEPING_STATES);
    switches->preempted_tid = is_preempted ? sample->task.tid : 0;
    if (!switches->uses_tracepoint ||
        !find_number(switches, payload, switches->prev_pid, &previous) ||
        !find_number(switches, payload, switches->next_pid, &next))
        return;
    if (sample->task.tid > 0 && (uint64_t)sample->task.tid != previous) {
        switches->is_in_namespace = true;
        *map_at(&switches->tid_by_pid, previous) = (uint64_t)sample->task.tid;
    }
    next = switches->is_in_namespace ? map_get(&switches->tid_by_pid, next) : next;
    struct record record = {.kind = RECORD_SWITCH_OUT,
                            .task = sample->task,
                            .time = sample->time,
                            .switched = {sample->cpu, is_preempted}};
    give(switches, record);
    record.kind = RECORD_SWITCH_IN;
    record.task = (struct task_ids){NOT_RECORDED, (int32_t)next};
    give(switches, record);
}

void perf_switches_end(struct perf_switches *switches, bool is_cut) {
    if (has_window(switches))
        perf_switches_advance(switches, switches->window->end);
    struct recording *recording =
        trace_recording(switches->header->trace, switches->header->recording);
    if (switches->timing.waits != WAITS_BY_SWITCHES && switches->timing.cpu_interval &&
        !is_system_wide(switches) && switches->last_time > switches->first_time &&
        !recording->lost) {
        recording->lived = switches->last_time - switches->first_time;
        recording->ran = switches->sampled_time;
    }
    give(switches,
         (struct record){.kind = RECORD_END, .time = switches->last_time, .is_cut = is_cut});
}
