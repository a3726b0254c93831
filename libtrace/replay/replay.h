// The processes, threads and mappings of one recording. Told of each change in order of time, it
// knows at every moment what is at an address.
#pragma once

#include "libtrace/model/trace.h"
#include "libtrace/replay/space.h"

// In a process's space, the module of anonymous code, which stands for the process's own
// MODULE_JIT.
enum { GENERATED_CODE = 0 };

// One program in one process.
struct image {
    struct space code;
    struct space injected; // perf inject's jitted-*.so, which anonymous mappings do not replace
    uint64_t version;      // changes when an address may have changed its meaning; never repeats
};

struct process {
    int32_t pid;
    string_id comm;
    uint64_t start_time;
    struct image image;
    struct image replaced; // what ran before an exec, until the new program is seen to run
    bool in_exec, has_vdso;
    module_id jit, inherited_jit;
};

struct replay_thread {
    struct process *process;
    string_id comm;
    thread_id id; // 0 when it has to be worked out again
};

struct replay {
    struct trace *trace;
    recording_id recording;
    bool records_lost; // so far; then an address without a mapping may well have had one
    struct image kernel;

    struct map process_by_pid, thread_by_tid, jit_loaded;
    ARRAY(struct process *) processes;
    ARRAY(struct replay_thread) threads;
    uint64_t last_version;
    uint32_t jit_count;
};

void replay_init(struct replay *replay, struct trace *trace, recording_id recording);
void replay_deinit(struct replay *replay);

struct task_ids {
    int32_t pid, tid;
};

// `inherits` is false for a process that was running before the recording began.
void replay_fork(struct replay *replay, struct task_ids child, struct task_ids parent,
                 bool inherits, uint64_t time);
void replay_exec(struct replay *replay, int32_t pid, uint64_t time);
void replay_exit(struct replay *replay, struct task_ids task, uint64_t time);
void replay_rename(struct replay *replay, struct task_ids task, string_id comm);

// Maps a file's code, or anonymous code if the mapping's module is GENERATED_CODE.
void replay_map_code(struct replay *replay, int32_t pid, struct mapping mapping);
void replay_map_data(struct replay *replay, int32_t pid, uint64_t start, uint64_t end);
void replay_map_jitdump(struct replay *replay, int32_t pid, string_id path);

// With module 0, unmaps the range.
void replay_map_kernel(struct replay *replay, struct mapping mapping);

// The thread as it is now, with its `id` set. Valid until the next call of any kind.
const struct replay_thread *replay_thread(struct replay *replay, struct task_ids task);

// The mapping at an address, with generated code in its real module. False if there is none.
bool replay_find(const struct process *process, const struct image *image, uint64_t address,
                 struct mapping *mapping);

// Notes that the program which exec loaded is running.
void replay_finish_exec(struct process *process);
