// Removes the maps, logs and dumps that the recorded processes wrote because of our settings.
#pragma once

#include <time.h>

#include "tools/record/settings.h"

// Set the first two, and zero the rest.
struct leftovers {
    const struct settings *settings;
    time_t start; // older files are not ours
    ARRAY(int32_t) pids;
    struct map directory_by_pid; // the one it started in, if it could be seen
    struct interner directories;
};

void leftovers_deinit(struct leftovers *leftovers);

// Takes each process as soon as the recording shows it.
void leftovers_add_process(struct leftovers *leftovers, int32_t pid);

// Whether a process that still runs was told to write its map when it exits.
bool leftovers_are_yet_to_come(const struct leftovers *leftovers, const struct trace *trace);

// A process that still runs keeps its files, which a later recording can use.
void leftovers_remove(const struct leftovers *leftovers, const struct trace *trace,
                      bool keeps_names);
