#include "libtrace/diagnose/sentences.h"

#include <ctype.h>
#include <stdarg.h>

enum { MOST_ATTEMPTS_TOLD = 2 };

void say(struct buffer *out, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *sentence = allocate_vformat(format, arguments);
    va_end(arguments);
    buffer_format(out, "%s%s", out->count ? " " : "", sentence);
}

const struct attempt *attempt_with(const struct subject *subject, enum reason outcome) {
    ARRAY_EACH(attempt, &subject->module->attempts)
        if (attempt->outcome == outcome)
            return attempt;
    return NULL;
}

void say_failed_attempts(struct subject *subject) {
    unsigned told = 0;
    ARRAY_EACH(attempt, &subject->module->attempts) {
        if (attempt->outcome == REASON_FOUND || attempt->outcome == REASON_ABSENT ||
            !attempt->outcome || told++ >= MOST_ATTEMPTS_TOLD)
            continue;
        const char *sentence = reason_info(attempt->outcome)->sentence;
        say(subject->evidence, "%s: %c%s", subject_text(subject, attempt->place),
            tolower((unsigned char)*sentence), sentence + 1);
        if (attempt->detail)
            buffer_format(subject->evidence, " (%s)", subject_text(subject, attempt->detail));
        buffer_add_text(subject->evidence, ".");
    }
}

void say_process(struct subject *subject, string_id comm, int32_t pid) {
    say(subject->evidence, "%s (pid %d)", comm ? subject_text(subject, comm) : "A process", pid);
}

void say_other_processes(struct subject *subject) {
    size_t others = subject->finding->part_count - 1;
    if (others)
        say(subject->evidence, "The same goes for %zu other process%s.", others,
            others == 1 ? "" : "es");
}

void subject_set_recording(struct subject *subject, recording_id recording) {
    subject->recording = recording;
    subject->command_line =
        subject_text(subject, trace_recording(subject->trace, recording)->command_line);
}
