// The environment that makes runtimes name their code. It is set for any program, since a script
// may start any of them.
#pragma once

#include "libtrace/base/text.h"
#include "libtrace/diagnose/runtime.h"

struct settings {
    ARRAY(char *) assignments;            // each NAME=VALUE
    ARRAY(const struct runtime *) caused; // those that write a map only because of these
    bool preloads_python;
};

// What the user's environment or command has set already stays as it is.
void settings_init(struct settings *settings, char *const *program);
void settings_deinit(struct settings *settings);

// Puts them in this process's environment.
void settings_apply(const struct settings *settings, const char *command);

bool settings_cause_map_of(const struct settings *settings, const struct runtime *runtime);
