#include "tools/record/perf_tool.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "libtrace/base/file.h"
#include "tools/cli/message.h"
#include "tools/record/channel.h"

// The third becomes descriptor 3, if it is not -1. Returns -1 with errno set.
static pid_t spawn(const char *const *words, int input, int output, int messages, int third) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    const int descriptors[] = {input, output, messages, third};
    for (int i = 0; i < (int)LENGTH(descriptors); i++)
        if (descriptors[i] >= 0)
            posix_spawn_file_actions_adddup2(&actions, descriptors[i], i);
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    pid_t pid;
    int error = posix_spawnp(&pid, words[0], &actions, &attributes, (char *const *)words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    errno = error;
    return error ? -1 : pid;
}

static int create_messages(void) {
    int messages = memfd_create("perf's messages", MFD_CLOEXEC);
    if (messages < 0)
        fail("cannot hold perf's messages: %s", strerror(errno));
    return messages;
}

static bool wait_and_read(pid_t pid, int messages, struct buffer *said) {
    int status = 0;
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    if (said) {
        said->count = 0;
        char bytes[4096];
        for (ssize_t size; (size = pread(messages, bytes, sizeof bytes, (off_t)said->count)) > 0;)
            buffer_add(said, bytes, (size_t)size);
    }
    close(messages);
    return status == 0;
}

bool perf_succeeds(const char *const *arguments, struct buffer *said) {
    AUTO_ARRAY struct text_list words = {0};
    array_push(&words, "perf");
    do
        array_push(&words, *arguments);
    while (*arguments++);
    int messages = create_messages();
    pid_t pid = spawn(words.items, -1, messages, messages, -1);
    if (pid < 0 && errno == ENOENT)
        return false;
    if (pid < 0)
        fail("cannot run perf: %s", strerror(errno));
    bool succeeded = wait_and_read(pid, messages, said);
    errno = 0;
    return succeeded;
}

// perf starts its own command only when the events are on, and stops when that ends. The command
// also ends if we are killed, so perf is never left behind. When the processes end first, perf
// sends it SIGTERM, and would die of the same if it did.
struct perf_process perf_start(const struct text_list *options) {
    AUTO_ARRAY struct text_list words = {0};
    array_push(&words, "perf");
    array_push(&words, "record");
    ARRAY_EACH(option, options)
        array_push(&words, *option);
    const char *const rest[] = {"--", "/bin/sh", "-c",
                                "trap 'exit 0' TERM; echo >&3; read -r line; exit 0", NULL};
    for (size_t i = 0; i < LENGTH(rest); i++)
        array_push(&words, rest[i]);
    struct channel recording = channel_create(), ready = channel_create(), stop = channel_create();
    int messages = create_messages();
    pid_t pid = spawn(words.items, stop.reader, recording.writer, messages, ready.writer);
    if (pid < 0)
        fail("cannot run perf: %s", strerror(errno));
    close(stop.reader);
    close(recording.writer);
    close(ready.writer);
    return (struct perf_process){pid, recording.reader, ready.reader, stop.writer, messages};
}

void perf_stop(struct perf_process *perf) {
    channel_close(&perf->stop);
}

bool perf_finish(struct perf_process *perf, struct buffer *said) {
    perf_stop(perf);
    channel_close(&perf->ready);
    return wait_and_read(perf->pid, perf->messages, said);
}

void perf_repeat(struct buffer *said) {
    char *rest = (char *)buffer_text(said);
    for (const char *line; (line = strsep(&rest, "\n")) && !strstr(line, "Usage: perf");)
        if (*line && !text_starts_with(line, "[ perf record:"))
            complain("perf: %s", line);
}
