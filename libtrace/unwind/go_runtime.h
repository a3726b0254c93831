// Rules for Go code. Some of its runtime's assembly sets the stack pointer by hand, which neither
// its table nor its CFI describes, so a walk by those would take stale words for callers.
#pragma once

#include "libtrace/locate/binary.h"
#include "libtrace/unwind/rule.h"

// False if the symbol is no such function. `is_return` tells a return address from an interrupted
// one.
bool go_runtime_find_rule(const char *symbol, bool is_return, struct rule *rule);

struct rule go_runtime_frame_rule(const struct abi *abi, const struct go_frame *frame);
