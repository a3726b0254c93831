// Gets texts from code that may crash or hang on untrusted input, by running it in a child process.
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

#include "libtrace/base/buffer.h"

// Set the first three, and zero the rest.
struct isolated {
    // Adds the text for one item, in the child. That sees memory as it was when it was started.
    void (*answer)(void *context, size_t index, struct buffer *out);
    void *context;
    size_t count;

    size_t next;
    pid_t child;
    FILE *answers;
    bool has_died; // then each answer is sent at once
};

void isolated_deinit(struct isolated *isolated);

// Gives the text of the next item. False if the child died over it, or could not be started; the
// item after it gets a new child.
bool isolated_next(struct isolated *isolated, struct buffer *text);
