// Records: what a reader makes of its input, in order of time and whatever the format.
#pragma once

#include "libtrace/base/cursor.h"
#include "libtrace/model/module.h"
#include "libtrace/model/sample.h"
#include "libtrace/model/snapshot.h"

struct task_ids {
    int32_t pid, tid;
};

// Addresses in one mode of the CPU: the instruction pointer, then 64-bit return addresses.
struct chain {
    bool present;
    uint64_t ip;
    struct cursor callers;
};

// Among the callers, such a word is no address. It says that the next one is where a signal or an
// interrupt stopped the code, and so no return address.
static inline bool chain_word_is_marker(uint64_t word) {
    return word >= (uint64_t)-4095;
}

// What was recorded of a sample's stack. The first of `snapshot`, `call_sites` and `user.callers`
// that is there gives the callers in user space.
struct recorded_stack {
    struct chain guest, kernel, user;
    const struct snapshot *snapshot;
    const uint64_t *call_sites; // the call instructions in an LBR call stack, innermost first
    size_t call_site_count;
    uint64_t link;   // AArch64's link register at `user.ip`, if it came with a chain; else 0
    enum reason end; // why the chains end, if nothing is wrong with them
};

struct event_period {
    event_id event;
    uint64_t period;
};

// What a sample tells of its thread's time.
enum sample_role {
    ROLE_OTHER_EVENT,
    ROLE_ON_CPU,
    ROLE_STOP,    // the thread is about to leave the CPU
    ROLE_OFF_CPU, // the period is how long it waited, up to the sample's time if that is real
};

// perf record --off-cpu ends with sums of waits, whose made-up times start here.
#define FIRST_MADE_UP_TIME (UINT64_MAX << 32)

// What a recording has about its threads' time.
struct timing {
    enum { WAITS_UNKNOWN, WAITS_BY_SWITCHES, WAITS_BY_SAMPLES } waits;
    bool has_cpu_samples, cpu_samples_lack_kernel;
    uint64_t cpu_interval; // the running time between them, in nanoseconds; 0 if it is not known
};

// A sample as the profiler took it. It becomes one sample for each period: there are several when
// one event reads the counters of a group.
struct recorded_sample {
    const struct recorded_stack *stack;
    const struct event_period *periods;
    size_t period_count;           // may be 0
    const struct payload *payload; // may be NULL
    enum sample_role role;
    int32_t cpu;
    bool has_time;
};

// In a record's mapping, the module is a number: 1 for the recording's first RECORD_MODULE, and so
// on. These are the two meanings of 0.
enum { GENERATED_CODE = 0, KERNEL_CODE_GONE = 0 };

// Each kind names the member of `struct record` that it uses.
enum record_kind {
    RECORD_PAUSE, // nothing more has arrived for now: see input_awaits
    RECORD_DELAY, // the same, in a stream that was not itself written with a pause there

    // From streams and text, whose stacks need no replay.
    RECORD_WHOLE_SAMPLE, // whole

    // From a profiler's own log.
    RECORD_START,      // recording, which the records up to the next RECORD_START are of
    RECORD_FIRST_TIME, // recording, whose first time this is; it may come ahead of its turn
    RECORD_SAMPLE,     // sample
    RECORD_MODULE,     // module
    RECORD_MAP_CODE,   // mapping
    RECORD_MAP_DATA,   // mapping, without a module
    RECORD_MAP_KERNEL, // mapping, for all processes
    RECORD_JITDUMP,    // text: the path of the jitdump that the process writes
    RECORD_FORK,       // fork
    RECORD_EXEC,
    RECORD_RENAME, // text: the thread's new name
    RECORD_EXIT,
    RECORD_LOSS, // from here on some records may be missing

    // About the threads' time. A reader may leave these out unless its context wants switches.
    RECORD_TIMING,     // timing; it comes before the first record that has a time, with that time
    RECORD_PRESENT,    // the thread was there, and watched, when the recording began
    RECORD_SWITCH_OUT, // switched
    RECORD_SWITCH_IN,  // switched; the pid may be NOT_RECORDED
    RECORD_GAP, // gap_end: records from `time` to then are missing. It comes ahead of its turn
    RECORD_END, // is_cut: records may be missing before `time`, which is that of the last
};

enum mapping_trait { MAPPING_ANONYMOUS = 1, MAPPING_WRITABLE = 2 };

// What it points to is valid until the reader is next called.
struct record {
    enum record_kind kind;
    struct task_ids task;
    uint64_t time;
    union {
        struct {
            struct sample sample;
            const struct suspended_unwind *suspended; // may be NULL
        } whole;
        recording_id recording;
        struct recorded_sample sample;
        struct {
            struct module_facts facts;
            bool build_id_is_by_path; // see struct build_id_doubt
        } module;
        struct {
            struct mapping mapping;
            unsigned mapping_traits; // a set of `enum mapping_trait`
        };
        string_id text;
        struct {
            struct task_ids parent;
            bool inherits; // false for a process that was running before the recording began
        } fork;
        struct timing timing;
        struct {
            int32_t cpu;
            bool is_preempted;
        } switched;
        uint64_t gap_end;
        bool is_cut;
    };
};
