// Why a name, or the caller that a stack shows, may mislead.
#include "libtrace/diagnose/explain.h"

static void explain_missing_caller(struct subject *subject) {
    const char *function = subject_text(subject, subject->finding->function);
    subject->finding->title_of_many = "Stacks skip the callers of functions in # modules";
    say(subject->title, "Stacks skip the callers of functions in %s", subject->name);
    say(subject->evidence,
        "%.*s%s had no frame, so the stack shows a caller's caller in the place of its caller.",
        LONGEST_FUNCTION, *function ? function : "Unnamed code",
        strlen(function) > LONGEST_FUNCTION ? "..." : "");
    advise_snapshots(subject, "Record with --call-graph dwarf, which needs no frames");
}

// The first by name, so that a recording and its stream give the same one.
static const char *other_name_of(const struct subject *subject) {
    const struct trace *trace = subject->trace;
    const char *first = NULL;
    for (location_id id = 1; id < trace->locations.count; id++) {
        const struct location *location = trace_location(trace, id);
        struct frames others = trace_frames(trace, location->finding.other_names);
        if (!others.count || location->facts.module != subject->finding->module ||
            trace_outer_function(trace, id) != subject->finding->function)
            continue;
        const char *name = trace_text(trace, others.items[0].function);
        first = first && strcmp(first, name) < 0 ? first : name;
    }
    return first ?: "another function";
}

void explain_doubt(struct subject *subject) {
    struct diagnosis_finding *finding = subject->finding;
    if (finding->reason == REASON_CALLER_MISSING) {
        explain_missing_caller(subject);
        return;
    }
    if (finding->reason == REASON_CODE_FOLDED) {
        finding->title_of_many = "Functions with the same code share a name in # modules";
        say(subject->title, "Functions with the same code share a name in %s", subject->name);
        say(subject->remedy, "%s, then record again.",
            (subject->runtime ?: c_language)->folding ?: c_language->folding);
    } else {
        say(subject->title, "The perf map gives sampled addresses to several functions in turn");
        if (!subject->runtime || !advise_remedy(subject, subject->runtime->reuse))
            say(subject->remedy,
                "Only a jitdump has the times that would tell them apart; see trace-jit(7).");
    }
    say(subject->evidence, "What is shown as %.*s may be %.*s; trace-json lists the other names.",
        LONGEST_FUNCTION, subject_text(subject, finding->function), LONGEST_FUNCTION,
        other_name_of(subject));
}
