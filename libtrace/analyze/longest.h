// The longest single waits, and what ended each.
#pragma once

#include "libtrace/model/trace.h"

// A sample of sched:sched_waking.
struct waking {
    uint64_t time;
    thread_id thread; // 0 if none is known
    stack_id stack;
    bool in_interrupt; // then the thread only happened to be running
};

struct long_wait {
    struct sample wait;
    struct waking waking;
    uint64_t number; // among all waits, in the order they ended
};

// Set the first two, and zero the rest.
struct longest {
    struct trace *trace;
    unsigned most; // 0 for all

    ARRAY(struct long_wait) waits; // after longest_finish, the longest first
    uint64_t count, total;         // of all single waits, and their nanoseconds
    uint64_t summed;               // the nanoseconds of waits that were recorded only as sums
    bool has_wakings;

    uint64_t shortest_kept;
    ARRAY(struct waking) wakings;
    struct map waking_by_pid, pid_by_tid; // both by recording too
    ARRAY(bool) in_namespace;             // by recording
    string_id pid, common_pid, common_flags;
};

void longest_deinit(struct longest *longest);

// Takes the samples of every event, with their payloads.
void longest_add(struct longest *longest, const struct sample *sample);
void longest_finish(struct longest *longest);
