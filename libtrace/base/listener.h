// How the libraries, which never print, tell the program what its user should hear.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Any of the functions may be NULL. They are called on the trace's own thread.
struct listener {
    void *context;
    // A warning, such as that a server was given up.
    void (*notice)(void *context, const char *message);
    // A line that replaces the last one, and "" when the work is over.
    void (*progress)(void *context, const char *line);
    // What is being done, which is worth showing if it takes long, and "" before any output.
    void (*activity)(void *context, const char *text);
    // Whether a running profiler may be behind the input that is being read.
    void (*live)(void *context, bool is_live);
    // The recording shows this process being made, or starting a program.
    void (*process)(void *context, int32_t pid);
};

void listener_notice(const struct listener *listener, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void listener_progress(const struct listener *listener, const char *line);
void listener_activity(const struct listener *listener, const char *text);
void listener_live(const struct listener *listener, bool is_live);
void listener_process(const struct listener *listener, int32_t pid);
