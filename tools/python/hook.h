// The frame-evaluation hook (PEP 523): it runs each Python frame through the trampoline of its
// code.
#pragma once

#include <stdbool.h>

// Hooks the only interpreter. False if the build lacks what that takes.
bool hook_install(void);

// From 3.9. The hook is out of the interpreter while any thread has stepped aside and not come
// back.
void hook_step_aside(void);
void hook_come_back(void);
