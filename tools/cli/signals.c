#include "tools/cli/signals.h"

#include <signal.h>
#include <stdio.h>

#include "libtrace/base/file.h"
#include "tools/cli/unfinished.h"

enum { GRACE_SECONDS = 3 };

static char interrupted_message[64];
static _Atomic bool interrupt_expected, interrupt_put_off;

static void die_of(int number) {
    unfinished_discard();
    signal(number, SIG_DFL);
    raise(number);
}

static void terminate(int number) {
    if (number != SIGPIPE)
        file_write(STDERR_FILENO, interrupted_message, strlen(interrupted_message));
    die_of(number == SIGALRM ? SIGINT : number);
}

static void on_termination(int number, siginfo_t *info, void *context) {
    (void)context;
    if (number != SIGINT || !interrupt_expected || interrupt_put_off) {
        terminate(number);
        return;
    }
    interrupt_put_off = true;
    if (info->si_code != SI_KERNEL)
        alarm(GRACE_SECONDS);
}

void signals_install(const char *program) {
    snprintf(interrupted_message, sizeof interrupted_message, "%s: interrupted\n", program);
    static const int endings[] = {SIGINT,  SIGTERM, SIGHUP,  SIGPIPE, SIGALRM,
                                  SIGQUIT, SIGXCPU, SIGUSR1, SIGUSR2};
    for (size_t i = 0; i < LENGTH(endings); i++) {
        struct sigaction action = {.sa_sigaction = on_termination,
                                   .sa_flags = SA_RESTART | SA_SIGINFO},
                         inherited;
        // nohup and a shell's background jobs ask for a signal to be ignored.
        sigaction(endings[i], NULL, &inherited);
        if (inherited.sa_handler != SIG_IGN || endings[i] == SIGPIPE)
            sigaction(endings[i], &action, NULL);
    }
    sigaction(SIGBUS, &(struct sigaction){.sa_handler = die_of}, NULL);
    // Past `ulimit -f` a write then fails like any other.
    signal(SIGXFSZ, SIG_IGN);
}

void signals_expect_interrupt(bool expected) {
    interrupt_expected = expected;
    if (!expected)
        alarm(0);
}

void signals_deliver_interrupt(void) {
    if (interrupt_put_off)
        terminate(SIGINT);
}
