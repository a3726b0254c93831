// Running a command with tools/python's library preloaded.
#pragma once

#include <stdbool.h>

bool python_is_preloaded(void);

// Puts the library in this process's environment, or says why the command must do without.
void python_preload(const char *command);

// The file that execvp will run, or NULL. The caller frees it.
char *command_find(const char *name);

// Returns only if it fails: then it has said why, and gives the status to exit with.
int command_run(char *const *words);
