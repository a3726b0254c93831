// trace-record's last words: the diagnosis in at most three lines, and the next command to type.
#pragma once

#include "libtrace/diagnose/diagnosis.h"

// `output` is the stream's path, or "-".
void summary_say(const struct diagnosis *diagnosis, bool has_waits, const char *output);
