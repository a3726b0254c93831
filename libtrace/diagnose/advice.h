// Remedies that mean recording again. None repeats what the recording shows was done already, or
// sends a program to a way of walking stacks that cannot work for it.
#pragma once

#include "libtrace/diagnose/sentences.h"

#define ASK_FOR_KERNEL                                                                             \
    "record as root, or ask the administrator to run sysctl kernel.perf_event_paranoid=1."

// Makes the advice, which has no full stop, the remedy, with the edited command if there can be
// one.
void advise(struct subject *subject, const char *advice, struct perf_edit edit);

// Takes a remedy without advice too, and returns whether it had any.
bool advise_remedy(struct subject *subject, struct remedy remedy);

// Whether copies of this code's stacks can be unwound.
bool can_unwind(const struct subject *subject);

// To go from frame pointers to copies of the stack. `size` is 0 for the default.
struct perf_edit edit_to_snapshots(unsigned size);

// The advice and that edit; for code that cannot be unwound, what advise_frame_pointers says.
void advise_snapshots(struct subject *subject, const char *advice);

// How this runtime keeps frame pointers, and to record with them if that was not done.
void advise_frame_pointers(struct subject *subject);

// To record at a half of the rate.
void advise_lower_rate(struct subject *subject, const char *otherwise);
