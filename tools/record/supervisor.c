#include "tools/record/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

#include "libtrace/base/nanoseconds.h"
#include "tools/record/channel.h"
#include "tools/record/converter.h"
#include "tools/record/perf_tool.h"
#include "tools/record/relay.h"
#include "tools/record/witness.h"

struct supervisor {
    struct program program;
    struct perf_process perf;
    struct converter converter;
    struct relay relay;
    struct witness witness;
    int signals, timer;
    unsigned late_interrupts;
};

// SIGPIPE is among them so that a write to a converter that has died only fails.
static int take_signals(void) {
    static const int numbers[] = {SIGINT,  SIGTERM, SIGHUP,  SIGQUIT, SIGUSR1,
                                  SIGUSR2, SIGALRM, SIGPIPE, SIGCHLD};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < LENGTH(numbers); i++)
        sigaddset(&set, numbers[i]);
    sigprocmask(SIG_BLOCK, &set, NULL);
    int signals = signalfd(-1, &set, SFD_CLOEXEC);
    if (signals < 0)
        fail("cannot take signals: %s", strerror(errno));
    return signals;
}

// A recording holds the program's memory, so it is private, as perf makes it.
static int open_copy(const char *path) {
    int copy = path ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600) : -1;
    struct stat status;
    if (path && (copy < 0 ||
                 (fstat(copy, &status) == 0 && S_ISREG(status.st_mode) && fchmod(copy, 0600) != 0)))
        fail("%s: %s", path, strerror(errno));
    return copy;
}

// perf writes its header first, which may be more than a pipe holds.
static bool becomes_ready(struct supervisor *supervisor) {
    for (;;) {
        struct pollfd waits[] = {{.fd = supervisor->perf.ready, .events = POLLIN},
                                 relay_input(&supervisor->relay)};
        poll(waits, LENGTH(waits), -1);
        if (waits[0].revents)
            return channel_take(supervisor->perf.ready, &(unsigned char){0});
        if (waits[1].revents)
            relay_read(&supervisor->relay);
    }
}

static bool start_perf(struct supervisor *supervisor, struct plan *plan) {
    AUTO_FREE char *pid = allocate_format("%d", supervisor->program.pid);
    AUTO_ARRAY struct text_list options = {0};
    AUTO_ARRAY struct buffer said = {0};
    do {
        plan_list_options(plan, &options);
        array_push(&options, "-p");
        array_push(&options, plan->request->pids ?: pid);
        supervisor->perf = perf_start(&options);
        relay_restart(&supervisor->relay, supervisor->perf.recording);
        if (becomes_ready(supervisor))
            return true;
        perf_finish(&supervisor->perf, &said);
    } while (strstr(buffer_text(&said), "mapping pages") && plan_halve_buffer(plan));
    perf_repeat(&said);
    complain("perf could not start to record; --dry-run shows its command");
    return false;
}

static bool is_recording(const struct supervisor *supervisor) {
    return supervisor->perf.stop >= 0 && supervisor->relay.from >= 0;
}

static void stop_recording(struct supervisor *supervisor) {
    if (is_recording(supervisor))
        supervisor->converter.window->end = nanoseconds_now(CLOCK_MONOTONIC);
    perf_stop(&supervisor->perf);
}

static void on_interrupt(struct supervisor *supervisor, int number) {
    if (supervisor->program.pid) {
        if (!witness_got(&supervisor->witness, number))
            kill(supervisor->program.pid, number);
    } else if (is_recording(supervisor)) {
        stop_recording(supervisor);
    } else if (number == SIGINT && supervisor->late_interrupts++) {
        converter_cancel(&supervisor->converter);
        complain("interrupted");
    } else if (number == SIGINT) {
        note("finishing the stream; Ctrl-C once more gives it up");
    }
}

static void on_signal(struct supervisor *supervisor) {
    struct signalfd_siginfo info;
    if (read(supervisor->signals, &info, sizeof info) != sizeof info || info.ssi_signo == SIGPIPE)
        return;
    if (info.ssi_signo != SIGCHLD) {
        on_interrupt(supervisor, (int)info.ssi_signo);
        return;
    }
    bool was_running = supervisor->program.pid;
    program_reap(&supervisor->program, false);
    converter_reap(&supervisor->converter, false);
    if ((was_running && !supervisor->program.pid) ||
        (!supervisor->converter.pid && supervisor->relay.copy < 0))
        stop_recording(supervisor);
}

static void set_timer(struct supervisor *supervisor, double seconds) {
    time_t whole = (time_t)seconds;
    struct itimerspec once = {.it_value = {whole, (long)((seconds - (double)whole) * SECOND) | 1}};
    supervisor->timer = seconds > 0 ? timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC) : -1;
    if (seconds > 0)
        timerfd_settime(supervisor->timer, 0, &once, NULL);
}

static void run(struct supervisor *supervisor) {
    while (supervisor->program.pid || supervisor->converter.pid || supervisor->relay.from >= 0) {
        if (!supervisor->program.pid)
            channel_close(&supervisor->converter.program_end);
        struct pollfd waits[] = {{.fd = supervisor->signals, .events = POLLIN},
                                 {.fd = supervisor->timer, .events = POLLIN},
                                 relay_input(&supervisor->relay),
                                 relay_output(&supervisor->relay)};
        poll(waits, LENGTH(waits), -1);
        if (waits[0].revents)
            on_signal(supervisor);
        if (waits[1].revents) {
            channel_close(&supervisor->timer);
            stop_recording(supervisor);
        }
        if (waits[2].revents)
            relay_read(&supervisor->relay);
        if (waits[3].revents)
            relay_write(&supervisor->relay);
    }
}

static enum exit_status finish_recording(struct supervisor *supervisor, const char *copy_path) {
    AUTO_ARRAY struct buffer said = {0};
    bool failed = !perf_finish(&supervisor->perf, &said);
    if (failed) {
        perf_repeat(&said);
        complain("perf failed, so the recording may end early");
    }
    if (supervisor->relay.copy_error)
        complain("%s: %s", copy_path, strerror(supervisor->relay.copy_error));
    int status = supervisor->converter.status;
    if (WIFSIGNALED(status) && WTERMSIG(status) != SIGPIPE)
        complain("the stream could not be made: %s", strsignal(WTERMSIG(status)));
    return WIFSIGNALED(status) || supervisor->relay.copy_error
               ? EXIT_FAILED
               : (enum exit_status)WEXITSTATUS(status) ?: failed ? EXIT_INCOMPLETE : EXIT_DONE;
}

int supervise(struct tool *tool, struct plan *plan, const struct settings *settings,
              const struct inherited_signals *inherited, double seconds) {
    const struct request *request = plan->request;
    struct supervisor supervisor = {0};
    supervisor.signals = take_signals();
    supervisor.witness = witness_start();
    int copy = open_copy(request->perf_data);
    supervisor.converter = converter_start(tool, plan, settings);
    supervisor.relay = relay_create(supervisor.converter.recording, copy);
    if (strcmp(tool->output_path, "-") == 0)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    if (request->program[0])
        supervisor.program = program_hold(request->program, settings, inherited);

    bool has_started = start_perf(&supervisor, plan);
    enum exit_status status = EXIT_FAILED;
    if (!has_started || (request->program[0] && !program_release(&supervisor.program))) {
        converter_cancel(&supervisor.converter);
        channel_close(&supervisor.program.release);
        program_reap(&supervisor.program, true);
        channel_close(&supervisor.relay.from);
        if (has_started)
            perf_finish(&supervisor.perf, NULL);
    } else {
        if (request->pids)
            supervisor.converter.window->start = nanoseconds_now(CLOCK_MONOTONIC);
        set_timer(&supervisor, seconds);
        run(&supervisor);
        status = finish_recording(&supervisor, request->perf_data);
    }
    relay_deinit(&supervisor.relay);
    witness_stop(&supervisor.witness);
    program_repeat_death(&supervisor.program);
    return WEXITSTATUS(supervisor.program.status) ?: (int)status;
}
