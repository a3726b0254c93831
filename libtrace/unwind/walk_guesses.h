// The steps of a walk that need more than a plain rule: guesses, and the checks on them.
#pragma once

#include "libtrace/unwind/walk_state.h"

// Moves the walker to the caller. After a failure its position is of no use.
enum step step_with_care(struct walker *walker, const struct rule *rule);
