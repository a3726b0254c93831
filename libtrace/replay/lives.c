#include "libtrace/replay/lives.h"

#include "libtrace/replay/gaps.h"
#include "libtrace/replay/span_stacks.h"

// A sample from an NMI can fall inside a switch, so one alone does not show that a thread runs.
enum { SAMPLES_THAT_SHOW_RUNNING = 2 };

// A timer that is late by up to this, as when a hypervisor takes the CPU, fires in the code that
// lost the time.
static const uint64_t LONGEST_STALL = 100000000;

enum state {
    UNSEEN,  // it has been there since the recording began
    NEWBORN, // it has yet to run
    RUNNING,
    STOPPED,
    DEAD,
};

struct life {
    struct task_ids task; // the pid is NOT_RECORDED until a record has it
    enum state state;
    uint64_t since;    // its time is accounted for up to here
    uint64_t unspent;  // running time that is in no span yet
    uint64_t first_in; // a switch in that waits for the pid
    int32_t cpu;
    unsigned stray_samples;
    bool is_preempted;
    struct sample stop; // its stack is 0 if the last stop had no sample
    struct suspended_unwind *suspended;
    struct arena arena;
};

struct recording_lives {
    struct recording *recording;
    struct timing timing;
    uint64_t start;
    ARRAY(struct life) list;
    struct map by_tid;
    struct map taken_over; // by pid: when a thread's exec replaced all the others
    struct gaps gaps;
};

struct lives {
    struct trace *trace;
    struct replay *replay;
    struct span_receiver receiver;
    struct span_stacks stacks;
    struct recording_lives of;
};

struct lives *lives_create(struct trace *trace, struct replay *replay,
                           struct span_receiver receiver) {
    struct lives *lives = NEW(struct lives);
    *lives = (struct lives){trace, replay, receiver, .stacks.trace = trace};
    return lives;
}

static void forget_recording(struct lives *lives) {
    ARRAY_EACH(life, &lives->of.list)
        arena_deinit(&life->arena);
    array_deinit(&lives->of.list);
    map_deinit(&lives->of.by_tid);
    map_deinit(&lives->of.taken_over);
    gaps_deinit(&lives->of.gaps);
    lives->of = (struct recording_lives){0};
}

void lives_destroy(struct lives *lives) {
    forget_recording(lives);
    span_stacks_deinit(&lives->stacks);
    free(lives);
}

// The suspended unwind is of the stack before its mark.
static void give_marked(struct lives *lives, struct sample *span, enum reason lacking,
                        const struct suspended_unwind *suspended) {
    span_stacks_mark(&lives->stacks, span, lacking);
    struct suspended_unwind deeper;
    if (suspended) {
        deeper = *suspended;
        deeper.depth++;
    }
    lives->receiver.receive(lives->receiver.context, span, suspended ? &deeper : NULL);
}

static void give(struct lives *lives, const struct life *life, enum span_kind kind, uint64_t start,
                 uint64_t end, enum reason lacking) {
    if (!lives->receiver.receive || (start == end && life->state != STOPPED))
        return;
    bool has_stack = span_is_wait(kind) && life->stop.stack;
    struct sample span = {.time = start,
                          .period = end - start,
                          .count = 1,
                          .thread = has_stack ? life->stop.thread
                                              : replay_thread_id(lives->replay, life->task),
                          .stack = has_stack ? life->stop.stack : 0,
                          .placement = has_stack ? life->stop.placement : 0,
                          .cpu = life->cpu,
                          .has_time = true,
                          .span = (uint8_t)kind};
    give_marked(lives, &span, lacking, has_stack ? life->suspended : NULL);
}

static void spend_unsampled(struct lives *lives, struct life *life, uint64_t kept) {
    if (life->unspent <= kept)
        return;
    give(lives, life, SPAN_UNSAMPLED, life->since - life->unspent, life->since - kept,
         REASON_RUN_NOT_SAMPLED);
    life->unspent = kept;
}

// Accounts for the time up to now, by a record that says whether the thread was running before it.
static void settle(struct lives *lives, struct life *life, uint64_t now, bool was_running,
                   bool is_cut) {
    uint64_t start = life->state == UNSEEN ? lives->of.start : life->since;
    now = now > start ? now : start;
    bool contradicts = life->state >= RUNNING && (life->state == RUNNING) != was_running;
    // A thread that is seen to run twice in so short a time cannot have waited long between.
    bool has_no_room = was_running && now - start <= lives->of.timing.cpu_interval * 2;
    bool is_lost =
        contradicts || ((gaps_overlap(&lives->of.gaps, start, now) || is_cut) && !has_no_room);
    lives->of.recording->lived += is_lost ? 0 : now - start;
    if (is_lost) {
        give(lives, life, SPAN_LOST, start, now, REASON_SWITCHES_LOST);
    } else if (was_running) {
        lives->of.recording->ran += now - start;
        life->unspent += now - start;
    } else {
        give(lives, life, life->is_preempted ? SPAN_PREEMPTED : SPAN_BLOCKED, start, now,
             life->state == STOPPED ? REASON_STOP_NOT_SAMPLED : REASON_STOP_NOT_SEEN);
    }
    life->since = now;
    life->stray_samples = 0;
}

static void start_running(struct lives *lives, struct life *life, uint64_t now, bool was_running) {
    settle(lives, life, now, was_running, false);
    if (life->state != RUNNING || !was_running ||
        gaps_overlap(&lives->of.gaps, life->stop.time, now))
        life->stop.stack = 0;
    life->state = RUNNING;
}

// NULL for the idle task, and for one that has no number in the recording's namespace.
static struct life *life_of(struct lives *lives, struct task_ids task) {
    if (task.tid <= 0)
        return NULL;
    uint64_t *number = map_at(&lives->of.by_tid, (uint32_t)task.tid);
    if (!*number) {
        array_push(&lives->of.list, (struct life){.task = task, .cpu = NOT_RECORDED});
        *number = lives->of.list.count;
    }
    struct life *life = array_at(&lives->of.list, *number - 1);
    if (life->task.pid == NOT_RECORDED && task.pid != NOT_RECORDED) {
        life->task = task;
        start_running(lives, life, life->first_in, false);
    }
    return life;
}

static void switch_in(struct lives *lives, struct life *life, const struct record *record) {
    if (life->task.pid == NOT_RECORDED) {
        life->first_in = record->time;
        return;
    }
    life->cpu = life->state == STOPPED ? life->cpu : record->switched.cpu;
    start_running(lives, life, record->time, false);
    life->cpu = record->switched.cpu;
}

static void switch_out(struct lives *lives, struct life *life, const struct record *record) {
    const struct timing *timing = &lives->of.timing;
    start_running(lives, life, record->time, true);
    life->cpu = record->switched.cpu;
    if (!timing->has_cpu_samples)
        spend_unsampled(lives, life, 0);
    else if (timing->cpu_samples_lack_kernel && timing->cpu_interval &&
             life->unspent / 2 > timing->cpu_interval)
        spend_unsampled(lives, life, timing->cpu_interval);
    life->state = STOPPED;
    life->is_preempted = record->switched.is_preempted;
}

static void end_life(struct lives *lives, struct life *life, uint64_t now, bool was_running,
                     bool is_cut) {
    if (life->state != DEAD && life->task.pid != NOT_RECORDED) {
        settle(lives, life, now, was_running, is_cut);
        spend_unsampled(lives, life, 0);
    }
    arena_deinit(&life->arena);
    *life = (struct life){.task = life->task, .state = DEAD, .cpu = NOT_RECORDED};
}

static void begin_life(struct lives *lives, struct life *life, const struct record *record,
                       enum state state) {
    if (life->state != UNSEEN)
        end_life(lives, life, record->time, life->state == RUNNING, true);
    *life = (struct life){.task = record->task,
                          .state = state,
                          .since = record->time,
                          .cpu = NOT_RECORDED,
                          .is_preempted = true};
}

// A thread other than the first that calls exec gets the first one's number, and its own number
// ends without a record.
static void exec(struct lives *lives, struct life *life, const struct record *record) {
    if (life->state != DEAD) {
        start_running(lives, life, record->time, true);
        return;
    }
    *map_at(&lives->of.taken_over, (uint32_t)record->task.pid) = record->time;
    begin_life(lives, life, record, RUNNING);
}

static void end_recording(struct lives *lives, const struct record *record) {
    ARRAY_EACH(life, &lives->of.list) {
        uint64_t replaced = map_get(&lives->of.taken_over, (uint32_t)life->task.pid);
        bool is_replaced = life->since < replaced && life->task.pid != life->task.tid;
        end_life(lives, life, is_replaced ? replaced : record->time,
                 life->state == RUNNING || (life->state == UNSEEN && life->stray_samples),
                 record->is_cut);
    }
}

static void apply_to_thread(struct lives *lives, const struct record *record) {
    struct life *life = life_of(lives, record->task);
    if (!life)
        return;
    if (record->kind == RECORD_FORK)
        begin_life(lives, life, record, NEWBORN);
    else if (record->kind == RECORD_EXEC)
        exec(lives, life, record);
    else if (record->kind == RECORD_EXIT)
        end_life(lives, life, record->time, true, false);
    else if (record->kind == RECORD_SWITCH_IN && life->state != DEAD)
        switch_in(lives, life, record);
    else if (record->kind == RECORD_SWITCH_OUT && life->state != DEAD)
        switch_out(lives, life, record);
}

void lives_apply(struct lives *lives, const struct record *record) {
    bool has_switches = lives->of.timing.waits == WAITS_BY_SWITCHES;
    switch (record->kind) {
    case RECORD_START:
        forget_recording(lives);
        lives->of.recording = trace_recording(lives->trace, record->recording);
        break;
    case RECORD_TIMING:
        lives->of.timing = record->timing;
        lives->of.start = record->time;
        break;
    case RECORD_PRESENT:
        life_of(lives, record->task);
        break;
    case RECORD_GAP:
        gaps_add(&lives->of.gaps, record->time, record->gap_end);
        break;
    case RECORD_END:
        if (has_switches)
            end_recording(lives, record);
        break;
    case RECORD_FORK:
        if (has_switches && record->fork.inherits && record->time)
            apply_to_thread(lives, record);
        break;
    case RECORD_EXEC:
    case RECORD_EXIT:
    case RECORD_SWITCH_IN:
    case RECORD_SWITCH_OUT:
        if (has_switches && record->time)
            apply_to_thread(lives, record);
        break;
    default:
        break;
    }
}

bool lives_want_sample(const struct lives *lives, const struct record *record) {
    return lives->of.timing.waits && record->sample.role && record->task.tid > 0;
}

static void give_sampled(struct lives *lives, struct sample sample, uint64_t length,
                         const struct suspended_unwind *suspended) {
    sample.span = SPAN_SAMPLED;
    sample.period = length;
    if (length && lives->receiver.receive)
        lives->receiver.receive(lives->receiver.context, &sample, suspended);
}

// A CPU sample stands for all the running time since the last one, so that the spans add up
// whatever the event is. Where samples in the kernel are left out, it stands for one interval of
// that time.
static void add_cpu_sample(struct lives *lives, struct life *life, struct sample sample,
                           const struct suspended_unwind *suspended) {
    if (life->state != RUNNING && ++life->stray_samples < SAMPLES_THAT_SHOW_RUNNING)
        return;
    start_running(lives, life, sample.time, true);
    const struct timing *timing = &lives->of.timing;
    uint64_t interval = timing->cpu_interval;
    uint64_t slack = timing->cpu_samples_lack_kernel ? interval / 2 : LONGEST_STALL;
    if (interval && life->unspent > interval + slack)
        spend_unsampled(lives, life, interval);
    give_sampled(lives, sample, life->unspent, suspended);
    life->unspent = 0;
}

// Two events may sample one stop, and only one of them have call chains.
static void add_stop(struct lives *lives, struct life *life, struct sample sample,
                     const struct suspended_unwind *suspended) {
    start_running(lives, life, sample.time, true);
    if (life->stop.stack && trace_stack(lives->trace, life->stop.stack).depth >=
                                trace_stack(lives->trace, sample.stack).depth)
        return;
    arena_deinit(&life->arena);
    life->suspended = suspended ? suspended_unwind_copy(suspended, &life->arena) : NULL;
    life->stop = sample;
}

static void add_measured_wait(struct lives *lives, struct sample sample,
                              const struct suspended_unwind *suspended) {
    sample.span = SPAN_BLOCKED;
    sample.cpu = NOT_RECORDED;
    sample.has_time &= sample.time < FIRST_MADE_UP_TIME;
    if (sample.has_time && sample.time > lives->of.start &&
        sample.period > sample.time - lives->of.start)
        sample.period = sample.time - lives->of.start;
    sample.time = sample.has_time && sample.time > sample.period ? sample.time - sample.period : 0;
    if (lives->receiver.receive)
        give_marked(lives, &sample, REASON_NONE, suspended);
}

void lives_add_sample(struct lives *lives, const struct record *record, struct sample sample,
                      const struct suspended_unwind *suspended) {
    enum sample_role role = record->sample.role;
    sample.event = 0;
    sample.payload = NULL;
    if (lives->of.timing.waits == WAITS_BY_SAMPLES) {
        if (role == ROLE_OFF_CPU)
            add_measured_wait(lives, sample, suspended);
        else if (role == ROLE_ON_CPU)
            give_sampled(lives, sample, lives->of.timing.cpu_interval, suspended);
        return;
    }
    struct life *life = role == ROLE_OFF_CPU ? NULL : life_of(lives, record->task);
    if (!life || life->state == DEAD || life->task.pid == NOT_RECORDED)
        return;
    if (role == ROLE_ON_CPU)
        add_cpu_sample(lives, life, sample, suspended);
    else
        add_stop(lives, life, sample, suspended);
}
