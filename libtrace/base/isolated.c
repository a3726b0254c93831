#include "libtrace/base/isolated.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libtrace/base/file.h"

enum { LONGEST_ANSWER = 1 << 20, FLUSH_SIZE = 1 << 15, CPU_SECONDS_BETWEEN_WRITES = 1 };

// A death must be silent, and run none of the parent's handlers.
static void detach(void) {
    prctl(PR_SET_DUMPABLE, 0);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
}

static _Noreturn void serve(const struct isolated *isolated, int out, size_t flush_size) {
    detach();
    struct buffer pending = {0}, text = {0};
    for (size_t index = isolated->next; index < isolated->count; index++) {
        if (!pending.count)
            setitimer(ITIMER_PROF,
                      &(struct itimerval){.it_value.tv_sec = CPU_SECONDS_BETWEEN_WRITES}, NULL);
        text.count = 0;
        isolated->answer(isolated->context, index, &text);
        buffer_add(&pending, &text.count, sizeof text.count);
        buffer_add(&pending, text.items, text.count);
        if (pending.count < flush_size && index + 1 < isolated->count)
            continue;
        if (!file_write(out, pending.items, pending.count))
            break;
        pending.count = 0;
    }
    _exit(0);
}

void isolated_deinit(struct isolated *isolated) {
    if (isolated->child > 0) {
        kill(isolated->child, SIGKILL);
        while (waitpid(isolated->child, NULL, 0) < 0 && errno == EINTR)
            continue;
    }
    if (isolated->answers)
        fclose(isolated->answers);
    isolated->child = 0;
    isolated->answers = NULL;
}

static void start(struct isolated *isolated, size_t flush_size) {
    isolated_deinit(isolated);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    isolated->child = fork();
    if (!isolated->child) {
        close(ends[0]);
        serve(isolated, ends[1], flush_size);
    }
    close(ends[1]);
    isolated->answers = allocated(fdopen(ends[0], "r"));
}

static bool receive(struct isolated *isolated, struct buffer *text) {
    size_t size;
    if (!isolated->answers || fread(&size, sizeof size, 1, isolated->answers) != 1 ||
        size > LONGEST_ANSWER)
        return false;
    array_reserve(text, size + 1);
    text->count = fread(text->items, 1, size, isolated->answers);
    return text->count == size;
}

bool isolated_next(struct isolated *isolated, struct buffer *text) {
    if (!isolated->answers)
        start(isolated, isolated->has_died ? 0 : FLUSH_SIZE);
    bool is_answered = receive(isolated, text);
    // The first child may have died with earlier answers unsent.
    if (!is_answered && !isolated->has_died) {
        isolated->has_died = true;
        start(isolated, 0);
        is_answered = receive(isolated, text);
    }
    if (!is_answered)
        isolated_deinit(isolated);
    isolated->next++;
    return is_answered;
}
