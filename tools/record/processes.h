// What /proc tells of the processes around the recorded ones.
#pragma once

#include <stdbool.h>

#include "libtrace/base/buffer.h"

// False also for one that has ended and is yet to be reaped, and for another user's.
bool process_is_running(int32_t pid);

// Adds ",PID" for each child of the processes in a list with commas that is not in it itself.
void processes_add_children(struct buffer *out, const char *list);
