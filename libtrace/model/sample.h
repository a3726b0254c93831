// Samples, and the recordings, events and threads that they belong to.
#pragma once

#include <stdbool.h>

#include "libtrace/base/array.h"
#include "libtrace/base/padding.h"
#include "libtrace/model/fields.h"
#include "libtrace/model/span.h"

// For a pid, tid or cpu that was not recorded.
enum { NOT_RECORDED = -1 };

struct sample {
    uint64_t time;   // nanoseconds on the recording's clock, if has_time
    uint64_t period; // the weight, in the event's unit
    uint64_t count;  // how many samples this stands for: 1, except for a line of folded stacks
    const struct payload *payload; // NULL if it has none. Valid until the next sample is asked for
    event_id event;                // 0 only for a span that is passed on to a stream
    thread_id thread;
    stack_id stack;
    placement_id placement; // turns the stack's offsets back into addresses; 0 if unknown
    int32_t cpu;
    bool has_time;
    uint8_t span; // an enum span_kind
};

// A thread under one name. It never changes: a rename or an exec gives another.
ASSERT_NO_PADDING
struct thread {
    recording_id recording;
    int32_t pid, tid;
    string_id comm;
    module_id jit;  // its process's generated code, if it has any
    string_id name; // what Python's threading module calls it; 0 if that is not known
};
END_NO_PADDING

// What to call a thread where it is shown by itself.
static inline string_id thread_title(const struct thread *thread) {
    return thread->name ?: thread->comm;
}

enum event_flag {
    EVENT_HAS_CALL_CHAINS = 1,
    EVENT_EXCLUDES_KERNEL = 2,
    EVENT_MARKS_STOPS = 4, // it fires where a thread leaves the CPU
};

// What a sample's period counts. Streams store these numbers.
enum event_unit { UNIT_COUNT, UNIT_NANOSECONDS, UNIT_LIMIT };

// Recordings share an event of one name.
struct event {
    string_id name;
    uint32_t flags;
    uint32_t snapshot_size; // the SIZE of --call-graph dwarf,SIZE, or 0
    enum event_unit unit;
};

struct label {
    string_id key, value;
};

// One run of a profiler. The counts and `damage` are final when the input has been read.
struct recording {
    string_id host, kernel_release, arch;
    string_id command_line;     // quoted as by shell_add_stored_word
    ARRAY(struct label) labels; // in order of key; "host" is one by default
    bool monotonic_clock;       // times are CLOCK_MONOTONIC, as those of a jitdump are
    uint64_t wall_clock_offset; // added to a time, gives nanoseconds since 1970; 0 if unknown
    uint64_t saved;             // when its file was last written, if that offset is an estimate
    bool searched;              // an earlier run has looked for its files
    bool has_spans;             // all of its spans come with its samples
    uint64_t spans_from;        // when its spans start; 0 if it never had any
    // In nanoseconds, how long its threads lived and how much of that they ran. Without switches,
    // the recording's length and what its CPU samples stand for. Both 0 if that is not known.
    uint64_t lived, ran;
    uint64_t lost, throttles, map_timeouts;
    string_id damage; // why the recording is not whole, as "file: what is wrong"; 0 if it is

    // Of the input that held it. A stream does not store these.
    string_id input_path;             // 0 for standard input
    uint64_t input_mtime;             // in nanoseconds since 1970; 0 for a pipe on standard input
    bool input_is_file;               // a regular one
    uint32_t input_mode, input_group; // who may read it; for a pipe, its owner alone
};

// Finds or adds the event, and adds to its flags and snapshot size. Its unit is nanoseconds if any
// recording says so, or if its name does.
event_id trace_add_event(struct trace *trace, struct event event);

// For an input that gives an event nothing but a name.
enum event_unit event_unit_by_name(const char *name);

thread_id trace_add_thread(struct trace *trace, struct thread thread);
recording_id trace_add_recording(struct trace *trace);

// Whether no recording has `damage`.
bool trace_is_whole(const struct trace *trace);

// False if the key is new and the recording has MAX_LABELS.
bool trace_set_label(struct trace *trace, recording_id recording, string_id key, string_id value);

// The label's value, or 0.
string_id trace_label(const struct trace *trace, recording_id recording, const char *key);
