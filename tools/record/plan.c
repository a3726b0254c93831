#include "tools/record/plan.h"

#include <fnmatch.h>
#include <stdarg.h>

#include "tools/cli/message.h"

enum {
    // OpenBLAS alone keeps 28 KiB on the stack. Stops and tracepoints may come far more often than
    // samples of the CPU, so they get less.
    LARGEST_SNAPSHOT = 65528,
    FREQUENT_SNAPSHOT = 16384,

    // Rates are not round, so as not to keep step with a program's timers.
    SNAPSHOT_RATE = 499,
    CHAIN_RATE = 999,
    LEAST_RATE = 49,
    MOST_BYTES_PER_SECOND = 400 << 20, // perf copies them on one thread
    LONGEST_STALL_MS = 50,             // of perf, on a busy machine

    LEAST_BUFFER_KIB = 128,
    MOST_BUFFER_KIB = 32 << 10,
    ALL_BUFFERS_KIB = 256 << 10,
};

// As opposed to an event with modifiers, such as cycles:u.
static bool is_tracepoint(const char *event) {
    return fnmatch("*:*[!ukhpPGHSDIWebR:,}]*", event, 0) == 0 && !strchr(event, '/');
}

static bool has_tracepoint(const struct plan *plan) {
    ARRAY_EACH(event, &plan->request->events)
        if (is_tracepoint(*event))
            return true;
    return plan->records_wakers;
}

static unsigned parse_call_graph(const char *text) {
    char *end;
    if (!text || strcmp(text, "dwarf") == 0)
        return LARGEST_SNAPSHOT;
    if (strcmp(text, "fp") == 0)
        return 0;
    unsigned long size =
        text_starts_with(text, "dwarf,") ? strtoul(text + strlen("dwarf,"), &end, 10) : 0;
    if (!size || *end || size > LARGEST_SNAPSHOT)
        fail_usage("--call-graph takes fp, dwarf or dwarf,BYTES up to %d, not '%s'",
                   LARGEST_SNAPSHOT, text);
    return (unsigned)size;
}

void plan_init(struct plan *plan, const struct request *request) {
    *plan =
        (struct plan){.request = request, .snapshot_size = parse_call_graph(request->call_graph)};
    plan->abilities = abilities_ask();
    bool samples_kernel = plan->abilities.samples_kernel;
    // Listening for BPF programs would make perf wait a second at its end. New kernels refuse an
    // ordinary user call chains that do not leave out the kernel's part.
    perf_add_known_options(&plan->known_options,
                           (const char *[]){"--buildid-mmap", "--clockid=mono", "--no-bpf-event",
                                            samples_kernel ? NULL : "--user-callchains", NULL});
    plan->records_wakers = request->wall && samples_kernel && perf_may_count("sched:sched_waking");
    size_t online = (size_t)sysconf(_SC_NPROCESSORS_ONLN);
    plan->buffer_kib = plan->snapshot_size || request->wall ? MOST_BUFFER_KIB : MOST_BUFFER_KIB / 8;
    while ((plan->buffer_kib > plan->abilities.buffer_kib ||
            plan->buffer_kib * online > ALL_BUFFERS_KIB) &&
           plan_halve_buffer(plan))
        continue;
}

void plan_deinit(struct plan *plan) {
    array_deinit(&plan->known_options);
    arena_deinit(&plan->arena);
}

bool plan_halve_buffer(struct plan *plan) {
    if (plan->buffer_kib <= LEAST_BUFFER_KIB)
        return false;
    plan->buffer_kib /= 2;
    return true;
}

// perf wakes when a buffer is half full, so the other half must last through a stall.
unsigned plan_frequency(const struct plan *plan) {
    if (plan->request->frequency || !plan->snapshot_size)
        return plan->request->frequency ?: CHAIN_RATE;
    size_t by_buffer = plan->buffer_kib * 1024 / 2 * 1000 / LONGEST_STALL_MS / plan->snapshot_size;
    size_t by_copying = MOST_BYTES_PER_SECOND / plan->snapshot_size / plan->abilities.cpus;
    size_t most = by_buffer < by_copying ? by_buffer : by_copying;
    return most > SNAPSHOT_RATE ? SNAPSHOT_RATE
           : most > LEAST_RATE  ? (unsigned)(most / 10 * 10 - 1)
                                : LEAST_RATE;
}

__attribute__((format(printf, 4, 5))) static void add(struct plan *plan, struct text_list *out,
                                                      const char *option, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *value = allocate_vformat(format, arguments);
    va_end(arguments);
    array_push(out, option);
    array_push(out, arena_copy(&plan->arena, value, strlen(value)));
}

static void add_frequent_event(struct plan *plan, struct text_list *out, const char *event,
                               const char *term) {
    const char *given = plan->request->call_graph;
    if (plan->snapshot_size && !(given && strchr(given, ',')))
        add(plan, out, "-e", "%s/%s%scall-graph=dwarf,stack-size=%d/", event, term,
            *term ? "," : "", FREQUENT_SNAPSHOT);
    else
        add(plan, out, "-e", *term ? "%s/%s/" : "%s", event, term);
}

// -F would thin out the samples of a tracepoint too, so beside one each event gets its own rate.
static void add_event(struct plan *plan, struct text_list *out, const char *event) {
    bool is_plain = !strpbrk(event, "/,{*");
    int length = (int)strcspn(event, ":");
    if (is_plain && is_tracepoint(event))
        add_frequent_event(plan, out, event, "");
    else if (is_plain && has_tracepoint(plan))
        add(plan, out, "-e", "%.*s/freq=%u,name='%s'/%s", length, event, plan_frequency(plan),
            event, event + length + !!event[length]);
    else
        add(plan, out, "-e", "%s", event);
}

void plan_list_options(struct plan *plan, struct text_list *out) {
    const struct request *request = plan->request;
    out->count = 0;
    if (!request->events.count)
        add_event(plan, out, plan->abilities.samples_kernel ? "cpu-clock" : "cpu-clock:u");
    ARRAY_EACH(event, &request->events)
        add_event(plan, out, *event);
    if (request->wall && plan->abilities.samples_kernel)
        add_frequent_event(plan, out, "context-switches", "period=1,name='context-switches'");
    if (plan->records_wakers)
        add_frequent_event(plan, out, "sched:sched_waking", "");
    if (request->wall)
        array_push(out, "--switch-events");
    if (!has_tracepoint(plan))
        add(plan, out, "-F", "%u", plan_frequency(plan));
    add(plan, out, "--call-graph", plan->snapshot_size ? "dwarf,%u" : "fp", plan->snapshot_size);
    add(plan, out, "-m", "%zuK", plan->buffer_kib);
    ARRAY_EACH(option, &plan->known_options)
        array_push(out, *option);
    ARRAY_EACH(option, &request->perf_options)
        array_push(out, *option);
    add(plan, out, "-o", "-");
}
