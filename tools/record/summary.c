#include "tools/record/summary.h"

#include "libtrace/base/nanoseconds.h"
#include "libtrace/base/shell.h"
#include "libtrace/diagnose/figures.h"
#include "libtrace/model/span.h"
#include "tools/cli/message.h"

enum { MOST_LINES = 3 };

// From this weight on, a report would mislead more than it helps.
static const double SERIOUS_WEIGHT = 0.05;

static void say_finding(const struct diagnosis_finding *finding) {
    AUTO_ARRAY struct buffer line = {0};
    if (finding->impact.scope != IMPACT_UNKNOWN) {
        diagnosis_add_share(&line, finding->impact.part, finding->impact.whole);
        buffer_add_text(&line, " ");
    }
    buffer_add(&line, finding->title.items, finding->title.count);
    note("%s [%s]", buffer_text(&line), reason_slug(finding->reason));
}

static void say_next(const char *command, const char *event, const char *output) {
    AUTO_ARRAY struct buffer line = {0};
    AUTO_FREE char *path = allocate_format("%s%s", *output == '-' ? "./" : "", output);
    buffer_add_text(&line, command);
    if (event) {
        shell_add_word(&line, "--event");
        shell_add_word(&line, event);
    }
    shell_add_word(&line, path);
    note("next: %s", buffer_text(&line));
}

// A report of a Python program starts with the interpreter's functions, which are not the user's.
static bool is_mostly_python(const struct diagnosis *diagnosis) {
    uint64_t samples = 0;
    ARRAY_EACH(process, &diagnosis->python.processes)
        if (process->has_frames && process->event == diagnosis->event)
            samples += process->samples;
    return samples > diagnosis->samples / 2;
}

static void suggest(const struct diagnosis *diagnosis, const struct diagnosis_finding *worst,
                    bool has_waits, const char *output) {
    // Left to itself, a command takes the event with most samples, which may be context switches.
    bool has_others = diagnosis->trace->events.count > diagnosis->event + 1;
    const char *event = has_others ? trace_event_name(diagnosis->trace, diagnosis->event) : NULL;
    if (worst && worst->impact.weight >= SERIOUS_WEIGHT)
        say_next("trace-diagnose", event, output);
    else if (has_waits)
        say_next("trace-report", WALL_EVENT, output);
    else
        say_next(is_mostly_python(diagnosis) ? "trace-annotate" : "trace-report", event, output);
}

void summary_say(const struct diagnosis *diagnosis, bool has_waits, const char *output) {
    AUTO_ARRAY struct buffer line = {0};
    diagnosis_add_summary(&line, diagnosis);
    if (diagnosis->samples || !has_waits)
        note("%s", buffer_text(&line));
    if (has_waits) {
        line.count = 0;
        diagnosis_add_share(&line, diagnosis->waited, diagnosis->lived);
        note("The threads waited for %s of their %.2f s.", buffer_text(&line),
             (double)diagnosis->lived / SECOND);
    }
    unsigned lines = 1 + has_waits;
    const struct diagnosis_finding *worst = NULL;
    ARRAY_EACH(cause, &diagnosis->causes) {
        const struct diagnosis_finding *finding = cause->findings.items[0];
        if (!cause->impact.matters || lines == MOST_LINES ||
            (has_waits && finding->reason == REASON_MOSTLY_WAITING))
            continue;
        say_finding(finding);
        worst = worst ?: finding;
        lines++;
    }
    if (!diagnosis->samples && !has_waits && (!worst || worst->reason != REASON_MOSTLY_WAITING))
        note("next: record a longer run");
    else if (worst && worst->reason == REASON_MOSTLY_WAITING && worst->command.count)
        note("next: %.*s", (int)worst->command.count, worst->command.items);
    else if (strcmp(output, "-") != 0)
        suggest(diagnosis, worst, has_waits, output);
}
