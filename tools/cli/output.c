#include "tools/cli/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio_ext.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "libtrace/base/text.h"
#include "tools/cli/message.h"
#include "tools/cli/unfinished.h"

enum { BUFFER_SIZE = 1 << 16, PIPE_CAPACITY = 1 << 20 };

static const char *name = "standard output";

// The kernel shows descriptors as links in /proc, to which /dev/stderr and /dev/fd lead.
bool output_names_descriptor(const char *path) {
    enum { MOST_LINKS = 40 };
    AUTO_FREE char *link = allocated(strdup(path));
    for (int followed = 0; followed < MOST_LINKS; followed++) {
        char target[PATH_MAX] = "";
        if (readlink(link, target, sizeof target - 1) < 0)
            return false;
        AUTO_FREE char *directory =
            allocate_format("%.*s./", (int)(text_base_name(link) - link), link);
        struct statfs filesystem;
        if (statfs(directory, &filesystem) == 0 && filesystem.f_type == PROC_SUPER_MAGIC)
            return true;
        free(link);
        link = allocate_format("%s%s", *target == '/' ? "" : directory, target);
    }
    return false;
}

static FILE *open_file(const char *path) {
    name = path;
    struct stat status;
    bool exists = stat(path, &status) == 0;
    bool in_place = exists && (!S_ISREG(status.st_mode) || output_names_descriptor(path));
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

void output_restrict(FILE *out, mode_t mode, gid_t group) {
    struct stat status;
    if (fstat(fileno(out), &status) != 0 || !S_ISREG(status.st_mode))
        return;
    mode_t withheld = (S_IRWXG | S_IRWXO) & ~mode;
    withheld |= status.st_gid == group ? 0 : S_IRWXG;
    unfinished_withhold(withheld);
    if (status.st_mode & withheld && fchmod(fileno(out), status.st_mode & 0777 & ~withheld) != 0)
        fail("%s: cannot keep others from reading the stack memory in it: %s; use --no-snapshots",
             name, strerror(errno));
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
    unfinished_set_mode(fileno(out));
    if (fclose(out) != 0 || !unfinished_commit())
        fail("%s: %s", name, strerror(errno));
}

unsigned output_columns(FILE *out) {
    struct winsize size;
    return ioctl(fileno(out), TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}
