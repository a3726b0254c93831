// Turns the addresses that were recorded for a sample into a stack of locations.
#pragma once

#include "libtrace/base/cursor.h"
#include "libtrace/replay/replay.h"
#include "libtrace/unwind/unwinder.h"

// Addresses in one mode of the CPU: the instruction pointer, then 64-bit return addresses.
struct chain {
    bool present;
    uint64_t ip;
    struct cursor callers;
};

// What was recorded of a sample's stack. The first of `snapshot`, `call_sites` and `user.callers`
// that is there gives the callers in user space.
struct recorded_stack {
    struct chain guest, kernel, user;
    const struct snapshot *snapshot;
    const uint64_t *call_sites; // the call instructions in an LBR call stack, innermost first
    size_t call_site_count;
    enum reason end; // why the chains end, if nothing is wrong with them
};

struct callers *callers_create(struct replay *replay, struct unwinder *unwinder);
void callers_destroy(struct callers *callers);

// Sets the sample's thread, stack and placement.
void callers_resolve(struct callers *callers, struct task_ids task,
                     const struct recorded_stack *recorded, struct sample *sample);

// What it takes to finish the last sample's walk, or NULL if no file would help. Valid as long as
// that sample's snapshot, and until the next call.
const struct kept_snapshot *callers_keep(struct callers *callers);
