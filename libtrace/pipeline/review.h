// The kernel's call chains are bare addresses. Once they have names and files, this corrects what
// was assumed of them: which are return addresses, where the root is, and where a caller is
// missing.
#pragma once

#include "libtrace/pipeline/naming.h"
#include "libtrace/unwind/unwinder.h"

// Set the first two fields, and zero the rest.
struct review {
    struct naming *naming;
    struct unwinder *unwinder;

    ARRAY(bool) is_listed; // by stack
    ARRAY(stack_id) waiting;
    ARRAY(struct location_review {
        uint8_t role;  // an `enum role`
        uint8_t shape; // 1 + its `enum frame_shape`, or 0 if that has not been asked
    }) by_location;
    struct stack_builder builder;
};

void review_deinit(struct review *review);

void review_add_sample(struct review *review, const struct sample *sample);

// Reviews the stacks that are new, after naming_run. See trace_correct_stack.
void review_run(struct review *review);

// Gives a sample that has not been handed out yet its corrected stack, with a placement to match.
void review_apply(struct review *review, struct sample *sample);
