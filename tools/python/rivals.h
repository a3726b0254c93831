// From 3.12 the hook gets in the way of two of the interpreter's own features, so it makes way for
// them.
#pragma once

#include <stdbool.h>

// Whether -X perf or its like will turn on CPython's trampolines, which then serve in place of
// ours.
bool rivals_perf_is_asked_for(void);

// Has the hook step aside for sys.activate_stack_trampoline, and while a thread is under
// sys.settrace: with any hook, the interpreter sends a tracer fewer events from `async for`.
void rivals_watch(void);
