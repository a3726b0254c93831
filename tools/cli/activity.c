#include "tools/cli/activity.h"

#include <pthread.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "tools/cli/message.h"

enum { TICKS_PER_SECOND = 4 };

static struct {
    pthread_mutex_t lock;
    char text[80];
    bool is_started, is_shown, is_interrupted;
} activity = {.lock = PTHREAD_MUTEX_INITIALIZER};

// The work may be one long call, so it cannot be relied on to look at the clock.
static void *tick(void *unused) {
    for (unsigned ticks = 1;; ticks++) {
        nanosleep(&(struct timespec){.tv_nsec = 1000000000 / TICKS_PER_SECOND}, NULL);
        pthread_mutex_lock(&activity.lock);
        if (ticks >= TICKS_PER_SECOND && *activity.text && !activity.is_interrupted &&
            tcgetpgrp(STDERR_FILENO) == getpgrp()) {
            char line[sizeof activity.text + 32];
            snprintf(line, sizeof line, "%s (%u s)", activity.text, ticks / TICKS_PER_SECOND);
            show_progress(line);
            activity.is_shown = true;
        }
        pthread_mutex_unlock(&activity.lock);
    }
    return unused;
}

static void start(void) {
    sigset_t all, before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (isatty(STDERR_FILENO) && pthread_create(&thread, NULL, tick, NULL) == 0)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    activity.is_started = true;
}

void activity_set(const char *text) {
    pthread_mutex_lock(&activity.lock);
    if (!activity.is_started)
        start();
    snprintf(activity.text, sizeof activity.text, "%s", text);
    if (!*text && activity.is_shown) {
        show_progress("");
        activity.is_shown = false;
    }
    pthread_mutex_unlock(&activity.lock);
}

void activity_interrupt(const char *line) {
    pthread_mutex_lock(&activity.lock);
    activity.is_interrupted = *line;
    show_progress(line);
    pthread_mutex_unlock(&activity.lock);
}
