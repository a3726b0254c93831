#include "tools/cli/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio_ext.h>
#include <sys/stat.h>

#include "libtrace/base/text.h"
#include "tools/cli/message.h"
#include "tools/cli/unfinished.h"

enum { BUFFER_SIZE = 1 << 16, PIPE_CAPACITY = 1 << 20 };

static const char *name = "standard output";

static FILE *open_file(const char *path) {
    name = path;
    struct stat status;
    bool exists = stat(path, &status) == 0;
    // /dev/stdout may lead to a regular file, which is the shell's to replace and not ours.
    bool in_place = exists && (!S_ISREG(status.st_mode) || text_starts_with(path, "/dev/stdout") ||
                               text_starts_with(path, "/dev/fd/"));
    int descriptor = in_place ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY)
                              : unfinished_create(path, exists ? &status : NULL);
    if (descriptor < 0)
        fail("%s: %s", path, strerror(errno));
    return allocated(fdopen(descriptor, "w"));
}

void output_hold_standard_descriptors(void) {
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0)
            open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

FILE *output_open(const char *path, bool binary) {
    static char buffer[BUFFER_SIZE];
    FILE *out = path && strcmp(path, "-") != 0 ? open_file(path) : stdout;
    if (binary && isatty(fileno(out)))
        fail_usage("the output is binary, and would go to a terminal; pipe it on, or use -o FILE");
    setvbuf(out, buffer, _IOFBF, sizeof buffer);
    __fsetlocking(out, FSETLOCKING_BYCALLER);
    fcntl(fileno(out), F_SETPIPE_SZ, PIPE_CAPACITY);
    return out;
}

// By now errno may be another call's. A write that is tried again fails for the same reason.
static _Noreturn void fail_to_write(FILE *out) {
    errno = EIO;
    fputc('\n', out);
    fflush(out);
    fail("%s: %s", name, strerror(errno));
}

void output_check(FILE *out) {
    if (ferror(out))
        fail_to_write(out);
}

void output_commit(FILE *out) {
    output_check(out);
    if (fclose(out) != 0 || !unfinished_commit())
        fail("%s: %s", name, strerror(errno));
}
