// What the installed perf and the kernel let this user record. perf is asked, not the kernel's
// settings, since it may have capabilities of its own.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "libtrace/base/text.h"

struct abilities {
    bool samples_kernel;
    size_t buffer_kib; // the most that may be locked for each CPU
    unsigned cpus;     // that the program may run on
};

// Fails the tool, with what to install or whom to ask, if nothing can be recorded.
struct abilities abilities_ask(void);

// Whether the event may be counted.
bool perf_may_count(const char *event);

// Adds those of the options, which end with NULL, that both perf and the kernel know.
void perf_add_known_options(struct text_list *out, const char *const *options);
