#include "tools/cli/browser.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include "libtrace/base/text.h"
#include "tools/cli/message.h"

enum { CHECKS = 20, CHECK_MICROSECONDS = 25000 };

bool browser_open(const char *path) {
    AUTO_FREE char *whole = realpath(path, NULL);
    const char *chosen = getenv("BROWSER");
    const char *browser = chosen && *chosen ? chosen : "xdg-open";
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        posix_spawn_file_actions_addopen(&actions, descriptor, "/dev/null", O_RDWR, 0);
    pid_t pid;
    const char *words[] = {browser, whole ?: path, NULL};
    int error = posix_spawnp(&pid, browser, &actions, NULL, (char *const *)words, environ),
        status = 0;
    posix_spawn_file_actions_destroy(&actions);
    for (int check = 0; !error && check < CHECKS && !waitpid(pid, &status, WNOHANG); check++)
        usleep(CHECK_MICROSECONDS);
    if (error || status)
        complain("%s: %s; the page is %s, which any browser opens", browser,
                 error ? strerror(error) : "it failed", words[1]);
    return !error && !status;
}
