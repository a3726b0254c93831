// What is missing from a profile, how much that matters, and what to do about it.
// It goes by the model alone, and breaks ties by name or by the order of the samples, so a
// recording and its stream get the same diagnosis on any machine.
#pragma once

#include "libtrace/analyze/profile.h"
#include "libtrace/base/buffer.h"
#include "libtrace/diagnose/python_gaps.h"

// The samples that have something, each counted once.
struct tally {
    uint64_t samples, leaf_samples;
    uint64_t caller_samples; // not at the leaf, nor just where the C library starts a thread
    const struct profile_row *last_row, *last_counted_row;
};

// What the share of a finding is a share of.
enum impact_scope { IMPACT_UNKNOWN, IMPACT_LEAVES, IMPACT_CALLERS, IMPACT_SAMPLES };

struct impact {
    enum impact_scope scope;
    uint64_t part, whole;
    double weight; // to rank by
    bool matters;
};

// One reason in one place: a path on any host, the kernel, or the code of one kind of generator.
struct diagnosis_finding {
    enum reason reason;
    size_t cause; // the index in `causes`, until they are ranked
    struct tally tally;
    struct impact impact;

    // Its hottest part, which stands for it in the texts.
    module_id module;
    string_id function; // where the walks stop, if that has a name
    thread_id thread;
    uint64_t hottest_samples;
    size_t part_count; // of modules or processes; for a cut stack, of functions

    const char *title_of_many; // for its whole cause, with # for the number; may be NULL
    struct buffer title, evidence, remedy; // not yet printable
    struct buffer command;                 // to type, if there is one; `remedy` leads up to it
    struct buffer shortcut;                // a trace-record that does the same, if that is not one
};

// The findings that one kind of remedy cures.
struct diagnosis_cause {
    struct tally tally;
    struct impact impact;
    ARRAY(const struct diagnosis_finding *) findings; // worst first
};

// The sampled modules of one path and build.
struct diagnosis_module {
    const struct module *module; // the hottest of them
    module_id id;
    struct tally tally;
    uint64_t hottest_samples;
};

struct diagnosis {
    // After diagnosis_finish. The arrays are ranked, worst or hottest first.
    event_id event;
    uint64_t samples, attributed, whole_stacks;
    uint64_t lived, waited; // nanoseconds, in all recordings that tell
    ARRAY(struct diagnosis_finding *) findings;
    ARRAY(struct diagnosis_cause) causes;
    ARRAY(struct diagnosis_module) modules;

    const char *unit; // what the counts are of, if not of samples
    const struct trace *trace;
    struct profile profile;
    ARRAY(thread_id) first_threads; // by row of the profile
    struct map recording_samples;   // by event and recording
    struct python_gaps python;
    ARRAY(const struct runtime *) languages; // by module, where its functions tell
};

void diagnosis_init(struct diagnosis *diagnosis, const struct trace *trace);
void diagnosis_deinit(struct diagnosis *diagnosis);

void diagnosis_add(struct diagnosis *diagnosis, const struct sample *sample);

// Diagnoses the samples of one event, once the trace is symbolized.
void diagnosis_finish(struct diagnosis *diagnosis, event_id event);

// Adds the sentence on how many samples are named and whole.
void diagnosis_add_summary(struct buffer *out, const struct diagnosis *diagnosis);

// Where a finding has a shortcut, its remedy is this, the shortcut, and then what the function
// adds.
#define SHORTCUT_LEAD "trace-record does what is needed:"
void diagnosis_add_longer_way(struct buffer *out, const struct diagnosis_finding *finding);
