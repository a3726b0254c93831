// The unwind stage: turns a raw sample into a raw stack. It uses its own caches and `struct
// unwind_info`, and never the trace. One thread at a time may use an unwinder.
#pragma once

#include "libtrace/unwind/raw_stack.h"
#include "libtrace/unwind/rule.h"
#include "libtrace/unwind/unwind_info.h"

struct unwinder *unwinder_create(struct unwind_info info);
void unwinder_destroy(struct unwinder *unwinder);

// `visitor` may be NULL.
void unwinder_run(struct unwinder *unwinder, const struct raw_sample *raw,
                  const struct frame_visitor *visitor, struct raw_stack *stack);

// A follower walks on another thread with what its leader has learnt, for as long as the leader
// does not run. This makes one from NULL, or brings one up to date. It is freed with `free`.
struct unwinder *unwinder_follow(struct unwinder *follower, const struct unwinder *leader);

// Gives what the leader would, or false if that would have to learn something first.
bool unwinder_try(struct unwinder *follower, const struct raw_sample *raw, struct raw_stack *stack);

// What the site numbers in its raw stacks stand for. They only grow.
const struct sites *unwinder_sites(const struct unwinder *unwinder);

// What it takes to resume the raw stack, which has a `wanted` module. It is valid until the next
// call, and no longer than the raw sample's snapshot.
struct suspended_unwind unwinder_suspend(struct unwinder *unwinder, const struct raw_sample *raw,
                                         const struct raw_stack *stack);

// Both are for a location in user space, and remember nothing. The first is the cheaper: whether
// the code shows that no call comes before the address.
bool unwinder_lacks_call(struct unwinder *unwinder, struct location_facts facts);
enum frame_shape unwinder_shape(struct unwinder *unwinder, struct location_facts facts);

// Forgets what it concluded from missing files, after more have been found.
void unwinder_reconsider(struct unwinder *unwinder);
