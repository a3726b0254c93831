// Says on a terminal what the tool is doing, once it has been at work for a second.
#pragma once

// "" ends the activity, and clears its line before it returns.
void activity_set(const char *text);

// Shows a line at once, and in the activity's place until the next call with "".
void activity_interrupt(const char *line);
