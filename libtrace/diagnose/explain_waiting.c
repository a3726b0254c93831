// Threads that mostly waited, and time that has no stack.
#include "libtrace/base/nanoseconds.h"
#include "libtrace/diagnose/explain.h"
#include "libtrace/diagnose/figures.h"

#define STOPS "-e context-switches/period=1/"

static const struct recording *recording_of(const struct subject *subject) {
    return trace_recording(subject->trace, subject->recording);
}

// The first -e takes the place of perf's default event.
static void advise_events(struct subject *subject, const char *advice, const char *options) {
    AUTO_FREE char *events = perf_command_value(subject->command_line, "e event");
    bool adds_chains = !(subject->event->flags & EVENT_HAS_CALL_CHAINS);
    AUTO_FREE char *all =
        allocate_format("%s%s%s", events || !strstr(options, STOPS) ? "" : "-e cpu-clock ", options,
                        !adds_chains          ? ""
                        : can_unwind(subject) ? " --call-graph dwarf"
                                              : " -g");
    advise(
        subject, advice,
        (struct perf_edit){
            .drop = adds_chains ? "g call-graph" : NULL,
            .add = all,
            .own = "--wall",
            .is_own_default = true,
            .otherwise =
                "Nothing helps, because the few stops without a sample are those whose records were lost."});
}

static void explain_mostly_waiting(struct subject *subject) {
    const struct diagnosis *diagnosis = subject->diagnosis;
    for (recording_id id = 1; id < subject->trace->recordings.count && !subject->recording; id++)
        subject_set_recording(subject, trace_recording(subject->trace, id)->lived ? id : 0);
    bool is_measured = recording_of(subject)->spans_from;
    bool lacks_kernel = subject->event->flags & EVENT_EXCLUDES_KERNEL;
    say(subject->title, "The threads mostly waited%s",
        !is_measured && lacks_kernel ? ", or ran in the kernel" : "");
    diagnosis_add_share(subject->evidence, diagnosis->waited, diagnosis->lived);
    say(subject->evidence, "of %s %.2f s is in no CPU sample.", is_measured ? "their" : "the run's",
        (double)diagnosis->lived / SECOND);
    if (is_measured)
        say(subject->remedy, "Give any command --event wall to see that time too. "
                             "trace-report --longest 10 lists single waits.");
    else if (lacks_kernel)
        advise_events(subject,
                      "Record the switches too, and run trace-report --event wall --by thread",
                      "--switch-events");
    else
        advise_events(subject, "Record the waits too, and give any command --event wall",
                      "--switch-events " STOPS);
}

void explain_waiting(struct subject *subject) {
    bool lacks_kernel = subject->event->flags & EVENT_EXCLUDES_KERNEL;
    switch (subject->finding->reason) {
    case REASON_MOSTLY_WAITING:
        explain_mostly_waiting(subject);
        break;
    case REASON_STOP_NOT_SAMPLED:
        say(subject->title, "Waits have no stack");
        if (lacks_kernel) {
            say(subject->evidence, "A thread stops in the kernel, which was not sampled. "
                                   "Each thread's time is right all the same.");
            say(subject->remedy, "To have the stacks, " ASK_FOR_KERNEL);
            break;
        }
        say(subject->evidence,
            "No event took a sample at every stop; under -F only some have one.");
        advise_events(subject, "Record again with " STOPS, STOPS);
        break;
    case REASON_STOP_NOT_SEEN:
        say(subject->title, "Waits began before the recording or the thread did");
        if (!perf_command_attaches(subject->command_line))
            say(subject->remedy, "None is needed: a new thread has no stack until it runs.");
        break;
    case REASON_RUN_NOT_SAMPLED:
        say(subject->title, "Running time has no stack");
        say(subject->evidence, lacks_kernel ? "It was in the kernel, which was not sampled."
                                            : "No CPU sample fell in it.");
        say(subject->remedy, "%s",
            lacks_kernel ? "To see it, " ASK_FOR_KERNEL
            : perf_command_is_own(subject->command_line) || strstr(subject->command_line, "-clock")
                ? "Sample more often, if the threads are short."
                : "Record with -e cpu-clock too.");
        break;
    default:
        explain_recording(subject);
    }
}
