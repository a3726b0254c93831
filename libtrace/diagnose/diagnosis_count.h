// The first half of a diagnosis: which samples have which reason, where.
#pragma once

#include "libtrace/diagnose/diagnosis.h"

// Fills in the totals, and the findings, causes and modules with their tallies, in no order.
void diagnosis_count(struct diagnosis *diagnosis);

// Whether the reason is one for which a stack lacks its outer callers.
bool reason_cuts_stack(enum reason reason);

// Whether it is why a frame that trace-python made has no line.
bool reason_lacks_python_line(enum reason reason);
