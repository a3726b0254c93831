#include "tools/cli/signals.h"

#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>

#include "libtrace/base/file.h"
#include "tools/cli/output.h"

enum { GRACE_SECONDS = 3 };

static char interrupted_message[64];
static uintptr_t page_size;
static _Atomic bool interrupt_expected, interrupt_put_off;

static void die_of(int number) {
    output_discard();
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

static void on_bus_error(int number, siginfo_t *info, void *context) {
    (void)context;
    void *page = (void *)((uintptr_t)info->si_addr & ~(page_size - 1));
    if (info->si_code != BUS_ADRERR ||
        mmap(page, page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
             0) == MAP_FAILED)
        die_of(number);
}

void signals_install(const char *program) {
    snprintf(interrupted_message, sizeof interrupted_message, "%s: interrupted\n", program);
    page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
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
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
              NULL);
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
