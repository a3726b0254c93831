// Takes perf's output as fast as it comes, and holds it in memory while the converter is busy, as
// with a large debug file. A full pipe would stall perf, and the kernel would drop samples.
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>

// The descriptors are -1 once they have ended, and it closes them.
struct relay {
    int from, to;
    int copy; // gets the same bytes, if it is not -1
    int copy_error;
    struct relay_block *first, *last;
    size_t blocks;
};

struct relay relay_create(int to, int copy);
void relay_deinit(struct relay *relay);

// Drops what has come so far, which must not have been passed on, and reads from this descriptor.
void relay_restart(struct relay *relay, int from);

// What to poll for before each of the two steps. The descriptor is -1 if the step can do nothing.
struct pollfd relay_input(const struct relay *relay);
struct pollfd relay_output(const struct relay *relay);
void relay_read(struct relay *relay);
void relay_write(struct relay *relay);
