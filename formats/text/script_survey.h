// Decides from its first lines whether a text is perf script's, and in which layout.
#pragma once

#include "libtrace/read/input.h"

enum script_layout {
    SCRIPT_NONE,
    SCRIPT_TIMED,      // each sample starts with a header that has a time
    SCRIPT_UNTIMED,    // -F left the time out
    SCRIPT_HEADERLESS, // -F left nothing but frames, so blank lines part the call chains
};

// It skips nothing.
enum script_layout script_survey(struct input *input);
