#include "libtrace/analyze/longest.h"

#include "libtrace/base/text.h"

// In a tracepoint's common_flags.
enum { IN_HARD_INTERRUPT = 0x08, IN_SOFT_INTERRUPT = 0x10 };

void longest_deinit(struct longest *longest) {
    array_deinit(&longest->waits);
    array_deinit(&longest->wakings);
    map_deinit(&longest->waking_by_pid);
    map_deinit(&longest->pid_by_tid);
    array_deinit(&longest->in_namespace);
}

static uint32_t number_in(const struct longest *longest, const struct sample *sample,
                          string_id name) {
    struct field_value value;
    bool is_there =
        field_find(longest->trace, sample->payload, name, &value) && field_is_number(value.field);
    return is_there ? (uint32_t)field_take_number(&value) : 0;
}

// A tracepoint has the kernel's own numbers for threads, and a sample those of perf's namespace.
static void add_tracepoint(struct longest *longest, const struct sample *sample) {
    if (!longest->pid) {
        longest->pid = trace_add_text(longest->trace, "pid");
        longest->common_pid = trace_add_text(longest->trace, "common_pid");
        longest->common_flags = trace_add_text(longest->trace, "common_flags");
    }
    const struct thread *thread = trace_thread(longest->trace, sample->thread);
    uint32_t own_pid = number_in(longest, sample, longest->common_pid);
    if (own_pid && thread->tid >= 0 && own_pid != (uint32_t)thread->tid) {
        *array_at(&longest->in_namespace, thread->recording) = true;
        *map_at(&longest->pid_by_tid, map_key(thread->recording, (uint32_t)thread->tid)) = own_pid;
    }
    if (!text_starts_with(trace_event_name(longest->trace, sample->event), "sched:sched_waking"))
        return;
    longest->has_wakings = true;
    uint64_t *number = map_at(&longest->waking_by_pid,
                              map_key(thread->recording, number_in(longest, sample, longest->pid)));
    *number = *number ?: longest->wakings.count + 1;
    uint32_t flags = number_in(longest, sample, longest->common_flags);
    *array_at(&longest->wakings, *number - 1) =
        (struct waking){sample->time, sample->thread, sample->stack,
                        flags & (IN_HARD_INTERRUPT | IN_SOFT_INTERRUPT)};
}

static struct waking waking_of(struct longest *longest, const struct sample *wait) {
    const struct thread *thread = trace_thread(longest->trace, wait->thread);
    uint32_t pid = (uint32_t)thread->tid;
    if (*array_at(&longest->in_namespace, thread->recording))
        pid = (uint32_t)map_get(&longest->pid_by_tid, map_key(thread->recording, pid));
    uint64_t number = pid ? map_get(&longest->waking_by_pid, map_key(thread->recording, pid)) : 0;
    struct waking waking = number ? *array_at(&longest->wakings, number - 1) : (struct waking){0};
    bool is_inside = waking.time >= wait->time && waking.time - wait->time <= wait->period;
    return wait->span == SPAN_BLOCKED && is_inside ? waking : (struct waking){0};
}

static int longest_first(const void *left, const void *right) {
    const struct long_wait *a = left, *b = right;
    return COMPARE(b->wait.period, a->wait.period) ?: COMPARE(a->number, b->number);
}

void longest_finish(struct longest *longest) {
    array_sort(&longest->waits, longest_first);
    if (longest->most && longest->waits.count > longest->most) {
        longest->waits.count = longest->most;
        longest->shortest_kept = array_at(&longest->waits, longest->most - 1)->wait.period;
    }
}

void longest_add(struct longest *longest, const struct sample *sample) {
    if (sample->payload)
        add_tracepoint(longest, sample);
    if (!span_is_wait(sample->span))
        return;
    if (!sample->has_time) {
        longest->summed += sample->period;
        return;
    }
    longest->count++;
    longest->total += sample->period;
    if (sample->period < longest->shortest_kept)
        return;
    array_push(&longest->waits,
               (struct long_wait){*sample, waking_of(longest, sample), longest->count});
    if (longest->most && longest->waits.count / 2 > longest->most)
        longest_finish(longest);
}
