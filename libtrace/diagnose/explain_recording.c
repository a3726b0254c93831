// What is wrong with a recording as a whole, and with addresses that are in no module.
#include <inttypes.h>

#include "libtrace/diagnose/explain.h"
#include "libtrace/diagnose/figures.h"

enum { MOST_PIECES_TOLD = 3, MOST_LABELS_TOLD = 3 };

enum { LEAST_BUFFER_MIB = 16, PAGES_PER_MIB = 256 };

// Stops and tracepoints come at the program's own rate.
static void advise_less_data(struct subject *subject) {
    enum { SMALL_SNAPSHOT = 4096 };
    static const char smaller[] = "--call-graph dwarf,4096";
    static const char otherwise[] =
        "Nothing more helps, because the machine cannot keep up even with this little.";
    if (subject->trace->events.count <= 2)
        advise_lower_rate(subject, otherwise);
    else if (subject->event->snapshot_size > SMALL_SNAPSHOT)
        advise(subject, "Record with smaller copies of the stack",
               (struct perf_edit){.drop = "call-graph", .add = smaller, .own = smaller});
    else
        advise(subject, "Record with frame pointers, which take far less room",
               (struct perf_edit){.drop = "call-graph",
                                  .add = "-g",
                                  .own = "--call-graph fp",
                                  .otherwise = otherwise});
}

// perf record -m takes pages, or a size with its unit.
static void advise_larger_buffer(struct subject *subject, const char *advice) {
    // trace-record has taken the largest that this user may lock.
    if (perf_command_is_own(subject->command_line)) {
        advise_less_data(subject);
        return;
    }
    AUTO_FREE char *old = perf_command_value(subject->command_line, "m mmap-pages");
    char *unit = NULL;
    uint64_t size = old ? (uint32_t)strtoul(old, &unit, 10) : 0;
    uint64_t mib = !size          ? 0
                   : *unit == 'G' ? size << 10
                   : *unit == 'M' ? size
                   : *unit == 'K' ? size >> 10
                   : *unit == 'B' ? size >> 20
                                  : size / PAGES_PER_MIB;
    AUTO_FREE char *option =
        allocate_format("-m %" PRIu64 "M", 4 * mib > LEAST_BUFFER_MIB ? 4 * mib : LEAST_BUFFER_MIB);
    AUTO_FREE char *whole = allocate_format("%s (%s, if ulimit -l allows)", advice, option);
    advise(subject, whole,
           (struct perf_edit){.drop = "m mmap-pages", .add = option, .is_own_default = true});
}

static void say_count(struct buffer *out, uint64_t count, const char *noun) {
    say(out, "%s", "");
    diagnosis_add_count(out, count);
    say(out, "%s%s", noun, plural(count));
}

static void say_damage(struct subject *subject, recording_id id, bool is_piece) {
    const struct recording *recording = trace_recording(subject->trace, id);
    const struct diagnosis *diagnosis = subject->diagnosis;
    say(subject->evidence, "%s (", subject_text(subject, recording->damage));
    for (size_t i = 0; is_piece && i < recording->labels.count && i < MOST_LABELS_TOLD; i++)
        buffer_format(subject->evidence, "%s=%s, ",
                      subject_text(subject, recording->labels.items[i].key),
                      subject_text(subject, recording->labels.items[i].value));
    uint64_t samples = map_get(&diagnosis->recording_samples, map_key(diagnosis->event, id));
    diagnosis_add_count(subject->evidence, samples);
    buffer_format(subject->evidence, " sample%s read).", plural(samples));
}

static void explain_damage(struct subject *subject) {
    size_t pieces = subject->trace->recordings.count - 1, damaged = 0;
    for (recording_id id = 1; id <= pieces; id++)
        if (trace_recording(subject->trace, id)->damage && ++damaged <= MOST_PIECES_TOLD)
            say_damage(subject, id, pieces > 1);
    if (damaged > MOST_PIECES_TOLD)
        say(subject->evidence, "trace-json --info lists the other %zu.",
            damaged - MOST_PIECES_TOLD);
    if (pieces == 1)
        return;
    say(subject->title, "%zu of %zu recordings failed or %s cut short", damaged, pieces,
        damaged == 1 ? "is" : "are");
    say(subject->remedy, "Make or copy %s again, and merge again.%s", damaged == 1 ? "it" : "them",
        damaged < pieces ? " The others were read in full." : "");
}

struct losses {
    uint64_t lost, throttles, map_timeouts;
};

// Also points the subject at the first recording that has its reason, if it has none yet.
static struct losses add_up_losses(struct subject *subject) {
    struct losses all = {0};
    for (recording_id id = 1; id < subject->trace->recordings.count; id++) {
        const struct recording *recording = trace_recording(subject->trace, id);
        all.lost += recording->lost;
        all.throttles += recording->throttles;
        all.map_timeouts += recording->map_timeouts;
        if (!subject->recording &&
            (subject->finding->reason == REASON_THROTTLED ? recording->throttles : recording->lost))
            subject_set_recording(subject, id);
    }
    return all;
}

static void explain_lost(struct subject *subject) {
    say(subject->title, "Samples were lost: perf did not keep up");
    say(subject->evidence, "The kernel dropped");
    say_count(subject->evidence, add_up_losses(subject).lost, "record");
    buffer_add_text(subject->evidence, ", so busy periods are under-counted.");
    advise_larger_buffer(subject, "Lower -F, or record with a larger buffer");
}

static void explain_throttled(struct subject *subject) {
    say(subject->title, "The kernel throttled sampling");
    say(subject->evidence, "It paused");
    say_count(subject->evidence, add_up_losses(subject).throttles, "time");
    buffer_add_text(subject->evidence, " to stay under kernel.perf_event_max_sample_rate, so busy "
                                       "periods are under-counted.");
    advise_lower_rate(subject, "Raise kernel.perf_event_max_sample_rate as root.");
}

static void say_first_process(struct subject *subject) {
    if (!subject->finding->thread)
        return;
    const struct thread *thread = trace_thread(subject->trace, subject->finding->thread);
    if (thread->comm && thread->pid != NOT_RECORDED)
        say(subject->evidence, "First seen in %s (pid %d).", subject_text(subject, thread->comm),
            thread->pid);
}

static void explain_lost_mapping(struct subject *subject) {
    struct losses losses = add_up_losses(subject);
    say(subject->title, "Outside any known module: its mapping was lost");
    if (losses.lost) {
        say(subject->evidence, "The kernel dropped");
        say_count(subject->evidence, losses.lost, "record");
        buffer_add_text(subject->evidence, ", which may have told of this code.");
    }
    if (losses.map_timeouts) {
        say(subject->evidence, "perf ran out of time to read /proc/PID/maps.");
        advise(
            subject, "Record again with --proc-map-timeout 5000",
            (struct perf_edit){
                .drop = "proc-map-timeout",
                .add = "--proc-map-timeout 5000",
                .otherwise = "Raise --proc-map-timeout further, or let perf start the program."});
    } else if (losses.lost) {
        advise_larger_buffer(subject, "Record again with a larger buffer");
    } else {
        say(subject->evidence, "Part of the recording is missing.");
    }
    say_first_process(subject);
}

void explain_recording(struct subject *subject) {
    switch (subject->finding->reason) {
    case REASON_TRUNCATED:
        explain_damage(subject);
        break;
    case REASON_SAMPLES_LOST:
        explain_lost(subject);
        break;
    case REASON_THROTTLED:
        explain_throttled(subject);
        break;
    case REASON_KERNEL_EXCLUDED:
        say(subject->evidence, "The event %s leaves it out.",
            subject_text(subject, subject->event->name));
        if (subject->trace->recordings.count == 2)
            subject_set_recording(subject, 1);
        if (perf_command_is_own(subject->command_line))
            say(subject->remedy, "To see it, " ASK_FOR_KERNEL);
        break;
    case REASON_MAPPING_LOST:
        explain_lost_mapping(subject);
        break;
    case REASON_KERNEL_GENERATED_CODE:
        say(subject->title, "Kernel code outside the kernel and its modules");
        say(subject->evidence, "It is a BPF program, a trampoline, or a module whose address was "
                               "hidden from perf.");
        break;
    case REASON_SWITCHES_LOST:
        say(subject->title, "Lost records leave open whether threads ran or waited");
        advise_larger_buffer(subject, "Copy less of the stack, or record with a larger buffer");
        break;
    default:
        say_first_process(subject);
    }
}
