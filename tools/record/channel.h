// Pipes between trace-record's processes. No program that is started inherits one.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct channel {
    int reader, writer;
};

// Both fail the tool if the system refuses.
struct channel channel_create(void);
pid_t fork_or_fail(void);

// Sets it to -1, and takes -1 too.
void channel_close(int *descriptor);

// Waits for a byte. False if the pipe ends without one.
bool channel_take(int reader, unsigned char *byte);
void channel_put(int writer, unsigned char byte);
