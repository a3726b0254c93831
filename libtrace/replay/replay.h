// The replay stage: the processes, threads and mappings of a recording. Told of each change in
// order of time, it knows at every moment what is at an address.
#pragma once

#include "libtrace/model/trace.h"
#include "libtrace/replay/raw_sample.h"

struct replay *replay_create(struct trace *trace);
void replay_destroy(struct replay *replay);

// Frees all that it knows of the recording, as the next RECORD_START would.
void replay_forget(struct replay *replay);

// Gives the module that the recording's next RECORD_MODULE stands for.
void replay_add_module(struct replay *replay, module_id module);

// Takes RECORD_START, and the records of mappings, tasks and losses. It ignores other kinds.
void replay_apply(struct replay *replay, const struct record *record);

// The thread under the name that it has now.
thread_id replay_thread_id(struct replay *replay, struct task_ids task);

// Whether the thread has been seen in that process.
bool replay_knows(const struct replay *replay, struct task_ids task);

// The raw sample of a RECORD_SAMPLE. The caller deinits it.
void replay_sample(struct replay *replay, const struct record *record, struct raw_sample *raw);

// The raw sample that resumes a suspended unwind. It points into that, and the caller deinits it.
void replay_suspended(const struct trace *trace, const struct sample *sample,
                      const struct suspended_unwind *suspended, struct raw_sample *raw);
