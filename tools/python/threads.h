// What the hook knows of the thread that it runs in.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Zeroed until thread_measure.
struct thread_state {
    uintptr_t plain_start; // a call with its stack in this range needs no care
    size_t plain_size;
    uintptr_t top;
    size_t size;
    unsigned calls; // counted until its name is known
    unsigned times_aside;
    bool is_traced;
};

extern __thread __attribute__((tls_model("initial-exec"))) struct thread_state this_thread;

// Sets `top` and `size`. The size is 0 if the system does not tell.
void thread_measure(void);

// Logs the name that the module threading has for this thread. False if it has none yet.
bool thread_log_name(void);
