// What every explanation builds its sentences with.
#pragma once

#include "libtrace/diagnose/diagnosis.h"
#include "libtrace/diagnose/runtime.h"

// A function's name is cut here.
enum { LONGEST_FUNCTION = 70 };

// A finding, with what its words most often need.
struct subject {
    const struct diagnosis *diagnosis;
    const struct trace *trace;
    const struct event *event;
    const struct module *module; // blank if it has none
    const char *name, *path;     // of the module
    recording_id recording;      // one that it occurs in
    const char *command_line;    // of that
    const struct runtime
        *runtime; // of the module; c_language if nothing tells, NULL for an unknown generator
    struct diagnosis_finding *finding;
    struct buffer *title, *evidence, *remedy;
};

// Adds a sentence, after a space if there is one before it.
void say(struct buffer *out, const char *format, ...) __attribute__((format(printf, 2, 3)));

// Adds a sentence for each of the first attempts that found something other than the right file.
void say_failed_attempts(struct subject *subject);

// Both add to the evidence: "python (pid 7)", and how many more processes the finding covers.
void say_process(struct subject *subject, string_id comm, int32_t pid);
void say_other_processes(struct subject *subject);

// For a finding that no one sample stands for.
void subject_set_recording(struct subject *subject, recording_id recording);

// The module's first attempt with this outcome, or NULL.
const struct attempt *attempt_with(const struct subject *subject, enum reason outcome);

static inline const char *subject_text(const struct subject *subject, string_id text) {
    return trace_text(subject->trace, text);
}
