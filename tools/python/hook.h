// The frame-evaluation hook (PEP 523) for CPython 3.6 to 3.11: it runs each Python frame through
// the trampoline of its function. The interpreter's lock guards all state, here and below.
#pragma once

#include <stdbool.h>

// Hooks the only interpreter, of version 3.`minor`. False if the build lacks what that takes.
bool hook_install(int minor);
