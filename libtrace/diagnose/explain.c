#include "libtrace/diagnose/explain.h"

#include <ctype.h>

#include "libtrace/analyze/view.h"
#include "libtrace/diagnose/diagnosis_count.h"

static void explain_by_reason(struct subject *subject) {
    enum reason reason = subject->finding->reason;
    if (reason == REASON_PYTHON_FRAMES_MISSING)
        explain_python(subject);
    else if (reason == REASON_INTERPRETED_FRAMES_MISSING)
        explain_interpreter(subject);
    else if (reason == REASON_MOSTLY_WAITING || reason_lacks_span_stack(reason))
        explain_waiting(subject);
    else if (reason == REASON_WORKERS_APART)
        explain_workers(subject);
    else if (reason_lacks_python_line(reason) && subject->module->process)
        explain_python_lines(subject);
    else if (reason_info(reason)->family == FAMILY_DOUBT)
        explain_doubt(subject);
    else if (reason_cuts_stack(reason))
        explain_cut_stack(subject);
    else if (!subject->finding->module || reason == REASON_NOT_SYMBOLIZED)
        explain_recording(subject);
    else if (subject->module->process)
        explain_generated_code(subject);
    else
        explain_file(subject);
}

static void fill_in_from_table(struct subject *subject) {
    const struct reason_info *info = reason_info(subject->finding->reason);
    if (!subject->title->count && subject->finding->module && !subject->module->process)
        say(subject->title, "%s: %c%s", subject->name, tolower((unsigned char)*info->sentence),
            info->sentence + 1);
    else if (!subject->title->count)
        say(subject->title, "%s", info->sentence);
    if (!subject->evidence->count && subject->finding->module) {
        say(subject->evidence, "The module is %s.", subject->path);
        say_failed_attempts(subject);
    }
    if (!subject->remedy->count)
        say(subject->remedy, "%s", info->remedy);
}

void explain(const struct diagnosis *diagnosis, struct diagnosis_finding *finding) {
    const struct trace *trace = diagnosis->trace;
    AUTO_ARRAY struct buffer name = {0};
    view_add_module_name(trace, &name, finding->module);
    const struct module *module = trace_module(trace, finding->module);
    struct subject subject = {.diagnosis = diagnosis,
                              .trace = trace,
                              .event = trace_event(trace, diagnosis->event),
                              .module = module,
                              .name = buffer_text(&name),
                              .path = trace_text(trace, module->facts.path),
                              .finding = finding,
                              .title = &finding->title,
                              .evidence = &finding->evidence,
                              .remedy = &finding->remedy};
    subject_set_recording(&subject, trace_thread(trace, finding->thread)->recording);
    subject.runtime = module->process ? runtime_of(trace, finding->module, NULL).runtime
                                      : diagnosis->languages.items[finding->module]
                                            ?: runtime_of_file(subject.path) ?: c_language;
    explain_by_reason(&subject);
    fill_in_from_table(&subject);
}
