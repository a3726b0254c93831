#include "libtrace/diagnose/advice.h"

#include "libtrace/diagnose/provenance.h"
#include "libtrace/model/span.h"

enum { PERF_RATE = 4000, LEAST_RATE = 20, RATE_FOR_LARGE_COPIES = 499 };

// 0 if the command gives a period.
static unsigned long recorded_rate(const struct subject *subject) {
    AUTO_FREE char *rate = perf_command_value(subject->command_line, "F freq");
    AUTO_FREE char *period = perf_command_value(subject->command_line, "c count");
    // -F max is at least this.
    return period ? 0 : rate ? strtoul(rate, NULL, 10) ?: 2UL * PERF_RATE : PERF_RATE;
}

static void say_followed(struct subject *subject, struct perf_edit edit) {
    if (edit.otherwise)
        say(subject->remedy, "%s", edit.otherwise);
    else if (edit.environment && edit.is_own_default)
        say(subject->remedy,
            "The recording asked for this already. Check that neither your "
            "environment nor a launcher changes or clears %.*s.",
            (int)strcspn(edit.environment, "="), edit.environment);
    else
        say(subject->remedy, "Nothing more helps, because the recording has all that would.");
}

void advise(struct subject *subject, const char *advice, struct perf_edit edit) {
    if (perf_command_follows(subject->command_line, edit)) {
        say_followed(subject, edit);
        return;
    }
    edit.lacks_kernel = subject->event->flags & EVENT_EXCLUDES_KERNEL;
    perf_command_shorten(&subject->finding->shortcut, subject->command_line, edit);
    // Large copies at perf's own rate come to hundreds of megabytes in a second, and some are lost.
    AUTO_FREE char *drop = allocate_format("%s F freq", edit.drop ?: "");
    AUTO_FREE char *add = allocate_format("%s -F %d", edit.add ?: "", RATE_FOR_LARGE_COPIES);
    if (name_matches(edit.add ?: "", "--call-graph dwarf,?????") &&
        !perf_command_is_own(subject->command_line) &&
        recorded_rate(subject) > 2 * RATE_FOR_LARGE_COPIES + 2) {
        edit.drop = drop;
        edit.add = add;
    }
    bool has_command = perf_command_edit(&subject->finding->command, subject->command_line, edit);
    say(subject->remedy, "%s%s", advice, has_command ? ":" : ".");
}

bool advise_remedy(struct subject *subject, struct remedy remedy) {
    if (remedy.advice)
        advise(subject, remedy.advice, remedy.edit);
    return remedy.advice;
}

// Where a finding has no file of its own, the hottest one stands for the program.
static const struct diagnosis_module *hottest_file(const struct subject *subject) {
    const struct diagnosis_module *hottest = NULL;
    ARRAY_EACH(row, &subject->diagnosis->modules)
        if (row->module->facts.kind == MODULE_FILE &&
            (!hottest || row->tally.samples > hottest->tally.samples))
            hottest = row;
    return hottest;
}

bool can_unwind(const struct subject *subject) {
    const char *arch =
        subject_text(subject, trace_recording(subject->trace, subject->recording)->arch);
    const struct module *module = subject->module;
    if (module->facts.kind != MODULE_FILE || !subject->finding->module)
        module = hottest_file(subject) ? hottest_file(subject)->module : module;
    return subject->finding->reason != REASON_OTHER_ARCHITECTURE && !module_is_32_bit(module) &&
           strcmp(subject->path, "[vdso32]") != 0 &&
           name_matches(arch, "?(x86_64|x86|aarch64|arm64)");
}

struct perf_edit edit_to_snapshots(unsigned size) {
    enum { SIZE_FOR_PYTHON = 32768 };
    return (struct perf_edit){.drop = "g call-graph",
                              .add = !size                     ? "--call-graph dwarf"
                                     : size <= SIZE_FOR_PYTHON ? "--call-graph dwarf,32768"
                                                               : "--call-graph dwarf,65528",
                              .is_own_default = true};
}

void advise_snapshots(struct subject *subject, const char *advice) {
    if (can_unwind(subject))
        advise(subject, advice, edit_to_snapshots(0));
    else
        advise_frame_pointers(subject);
}

// A chain must pass through all of a process's code, so its runtime decides.
static const struct runtime *runtime_for_chains(const struct subject *subject) {
    module_id jit = trace_thread(subject->trace, subject->finding->thread)->jit;
    if (subject->runtime != c_language || !jit)
        return subject->runtime;
    const struct runtime *runtime = runtime_of(subject->trace, jit, NULL).runtime;
    return runtime && (runtime->keeps_frame_pointers || runtime->frame_pointers.advice)
               ? runtime
               : c_language;
}

static bool is_of_waits(const struct subject *subject) {
    return subject->event->flags & EVENT_MARKS_STOPS ||
           event_is_of_spans(subject->trace, subject->diagnosis->event);
}

// Go, which is told by its functions, waits without the C library.
void advise_frame_pointers(struct subject *subject) {
    const struct runtime *runtime = runtime_for_chains(subject);
    bool has_chains =
        subject->event->flags & EVENT_HAS_CALL_CHAINS && !subject->event->snapshot_size;
    bool keeps = runtime && runtime->keeps_frame_pointers;
    struct remedy remedy = runtime ? runtime->frame_pointers : (struct remedy){0};
    if (!keeps && !remedy.advice)
        remedy.advice = "Have the generator keep frame pointers";
    if (has_chains && keeps) {
        say(subject->remedy, "Nothing helps, because %s keeps frame pointers wherever it can.",
            runtime->name);
    } else if (has_chains && runtime == c_language &&
               provenance_of(subject->trace, subject->module) != PROVENANCE_OWN) {
        say(subject->remedy,
            "Nothing helps, because %s keeps no frame pointers, and copies of "
            "this program's stack cannot be unwound.",
            subject->name);
    } else if (has_chains || text_starts_with(remedy.advice ?: "", "Nothing helps")) {
        advise_remedy(subject, remedy);
    } else if (is_of_waits(subject) && can_unwind(subject) && !(keeps && runtime->functions)) {
        say(subject->remedy,
            "Nothing helps, because waits pass through the C library, which as a rule keeps no frame pointers.");
    } else {
        bool is_own = perf_command_is_own(subject->command_line);
        const char *option = is_own ? "--call-graph fp" : "-g";
        AUTO_FREE char *advice =
            keeps || (is_own && remedy.edit.is_own_default)
                ? allocate_format("Record with %s, since %s keeps frame pointers", option,
                                  runtime->name)
                : allocate_format("%s, and record with %s", remedy.advice, option);
        remedy.edit.drop = "g call-graph";
        remedy.edit.add = "-g";
        remedy.edit.own = "--call-graph fp";
        advise(subject, advice, remedy.edit);
    }
}

void advise_lower_rate(struct subject *subject, const char *otherwise) {
    unsigned long rate = recorded_rate(subject);
    if (!rate) {
        say(subject->remedy, "Record again with a longer period (-c).");
    } else if (rate < LEAST_RATE) {
        say(subject->remedy, "%s", otherwise);
    } else {
        AUTO_FREE char *option = allocate_format("-F %lu", rate / 2);
        AUTO_FREE char *advice = allocate_format("Record again with a lower rate, %s", option);
        advise(subject, advice, (struct perf_edit){.drop = "F freq", .add = option, .own = option});
    }
}
