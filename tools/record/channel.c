#include "tools/record/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "libtrace/base/file.h"
#include "tools/cli/message.h"

struct channel channel_create(void) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        fail("cannot make a pipe: %s", strerror(errno));
    return (struct channel){ends[0], ends[1]};
}

pid_t fork_or_fail(void) {
    pid_t pid = fork();
    if (pid < 0)
        fail("cannot start a process: %s", strerror(errno));
    return pid;
}

void channel_close(int *descriptor) {
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

bool channel_take(int reader, unsigned char *byte) {
    return TEMP_FAILURE_RETRY(read(reader, byte, 1)) == 1;
}

void channel_put(int writer, unsigned char byte) {
    file_write(writer, &byte, 1);
}
