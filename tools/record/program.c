#include "tools/record/program.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "tools/cli/message.h"
#include "tools/cli/python_preload.h"
#include "tools/record/channel.h"

struct inherited_signals inherited_signals_get(void) {
    struct inherited_signals signals;
    sigprocmask(SIG_BLOCK, NULL, &signals.blocked);
    sigemptyset(&signals.ignored);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            sigaddset(&signals.ignored, number);
    }
    return signals;
}

static void restore(const struct inherited_signals *signals) {
    for (int number = 1; number < NSIG; number++)
        signal(number, sigismember(&signals->ignored, number) == 1 ? SIG_IGN : SIG_DFL);
    sigprocmask(SIG_SETMASK, &signals->blocked, NULL);
}

struct program program_hold(char **words, const struct settings *settings,
                            const struct inherited_signals *signals) {
    struct channel release = channel_create(), failure = channel_create();
    pid_t pid = fork_or_fail();
    if (pid) {
        close(release.reader);
        close(failure.writer);
        return (struct program){pid, 0, release.writer, failure.reader};
    }
    close(release.writer);
    restore(signals);
    settings_apply(settings, words[0]);
    unsigned char byte;
    if (!channel_take(release.reader, &byte))
        _exit(EXIT_FAILED);
    int status = command_run(words);
    channel_put(failure.writer, 0);
    _exit(status);
}

bool program_release(struct program *program) {
    unsigned char byte;
    channel_put(program->release, 0);
    bool failed = channel_take(program->failure, &byte);
    channel_close(&program->release);
    channel_close(&program->failure);
    return !failed;
}

void program_reap(struct program *program, bool waits) {
    if (program->pid &&
        TEMP_FAILURE_RETRY(waitpid(program->pid, &program->status, waits ? 0 : WNOHANG)))
        program->pid = 0;
}

void program_repeat_death(const struct program *program) {
    if (!WIFSIGNALED(program->status))
        return;
    // Our core would take the place of the program's.
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    prctl(PR_SET_DUMPABLE, 0);
    sigset_t all;
    sigfillset(&all);
    sigdelset(&all, WTERMSIG(program->status));
    signal(WTERMSIG(program->status), SIG_DFL);
    sigprocmask(SIG_SETMASK, &all, NULL);
    raise(WTERMSIG(program->status));
}
