#include "tools/cli/span_notes.h"

#include "libtrace/base/text.h"
#include "tools/cli/message.h"

void span_notes_add(struct span_notes *notes, const struct trace *trace,
                    const struct sample *sample) {
    if (!sample->span || !sample->event)
        return;
    enum reason end = trace_stack(trace, sample->stack).end;
    notes->all += sample->period;
    notes->without_stack +=
        end != REASON_SWITCHES_LOST && reason_lacks_span_stack(end) ? sample->period : 0;
}

void span_notes_say(const struct span_notes *notes, const struct trace *trace) {
    size_t lacking = 0, lossy = 0;
    for (recording_id id = 1; id < trace->recordings.count; id++) {
        const struct recording *recording = trace_recording(trace, id);
        lacking += !recording->spans_from;
        lossy += recording->spans_from && recording->lost;
    }
    if (lacking)
        note("leaving out %zu recording%s without context switches", lacking, plural(lacking));
    if (lossy)
        note(
            "perf lost records, and the time that they would tell of is in no wait; --event wall shows it as [lost]");
    if (notes->without_stack > notes->all / 100)
        note("%.1f%% of the time has no stack; trace-diagnose with the same --event says why",
             100 * (double)notes->without_stack / (double)notes->all);
}

void span_notes_suggest(const struct trace *trace, event_id event) {
    bool has_spans = false;
    ARRAY_EACH(recording, &trace->recordings)
        has_spans |= (*recording)->has_spans;
    if (has_spans && trace_event(trace, event)->flags & EVENT_MARKS_STOPS)
        note("this counts switches; --event wait weighs each by how long the thread waited");
}

const char *span_notes_why_absent(const char *event) {
    if (strcmp(event, WAIT_EVENT) != 0 && strcmp(event, WALL_EVENT) != 0)
        return NULL;
    return "it is made from the context switches on all CPUs, so record with perf record "
           "--switch-events -e context-switches/period=1/ -e cpu-clock";
}
