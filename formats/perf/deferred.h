// With --call-graph fp,defer a sample has only a cookie. The user call chain follows
// in a record of its own, when the thread returns to user space. This holds back such a sample and
// all records after it until then, so that they stay in order of time.
#pragma once

#include "formats/perf/order.h"
#include "libtrace/base/map.h"

// Zeroed, it is empty.
struct deferred {
    ARRAY(struct queued_record) held; // each with a body of its own
    size_t next;                      // the first that has not been given again
    size_t freed, held_bytes;
    // Both give 1 + an index in `held`: of a chain, and of a thread's last exit or exec.
    struct map chain_by_cookie, end_by_tid;
    bool is_waiting; // held[next] is a sample of this thread that lacks this chain
    int32_t tid;
    uint64_t cookie;
};

void deferred_deinit(struct deferred *deferred);

// The next record of `order` that waits for nothing, or NULL. Valid until the next call.
const struct queued_record *deferred_take(struct deferred *deferred, struct order *order,
                                          bool input_ended);

// For the sample that was just taken. Returns true with its chain, which is empty if none will
// come. Returns false if that is not known yet, and the sample will then be given again.
bool deferred_find_chain(struct deferred *deferred, const struct queued_record *sample, int32_t tid,
                         uint64_t cookie, struct cursor *chain);
