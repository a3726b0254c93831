#include "tools/record/witness.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/record/channel.h"

// The members of a group are signalled one after another.
static const struct timespec PATIENCE = {.tv_nsec = 50000000};

struct witness witness_start(void) {
    struct channel questions = channel_create(), answers = channel_create();
    pid_t pid = fork_or_fail();
    if (pid) {
        close(questions.reader);
        close(answers.writer);
        return (struct witness){pid, questions.writer, answers.reader};
    }
    // pkill trace-record must not reach it.
    prctl(PR_SET_NAME, "signal-witness");
    close(questions.writer);
    close(STDOUT_FILENO);
    for (unsigned char number; channel_take(questions.reader, &number);) {
        sigset_t wanted;
        sigemptyset(&wanted);
        sigaddset(&wanted, number);
        channel_put(answers.writer, TEMP_FAILURE_RETRY(sigtimedwait(&wanted, NULL, &PATIENCE)) > 0);
    }
    _exit(0);
}

bool witness_got(const struct witness *witness, int signal_number) {
    unsigned char answer;
    channel_put(witness->questions, (unsigned char)signal_number);
    return channel_take(witness->answers, &answer) && answer;
}

void witness_stop(struct witness *witness) {
    kill(witness->pid, SIGKILL);
    waitpid(witness->pid, NULL, 0);
}
