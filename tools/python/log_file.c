#include "log_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    // Out of the way, so that the program's files get the numbers they would get without us.
    HIGH_DESCRIPTOR = 900,
    // Start times and file times both advance in clock ticks.
    CLOCK_SLACK_MS = 30,
    START_TIME_FIELD = 22,
    // Passing the file size limit kills a process until Python has set up its signals.
    LEAST_FILE_SIZE_LIMIT = 64 * 1024,
};

// glibc has a function fstat only from 2.33.
static bool describe(int descriptor, struct stat *status) {
    return syscall(SYS_fstat, descriptor, status) == 0;
}

static int64_t milliseconds(struct timespec time) {
    return (int64_t)time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

static int64_t clock_milliseconds(clockid_t clock) {
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return milliseconds(now);
}

// Clock ticks from boot to the start of this process, which exec does not change; 0 if unknown.
static int64_t process_start_ticks(void) {
    char text[1024] = "";
    int descriptor = open("/proc/self/stat", O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return 0;
    ssize_t length = read(descriptor, text, sizeof text - 1);
    close(descriptor);
    // The second field is the command's name in brackets, and may hold anything.
    const char *cursor = length > 0 ? strrchr(text, ')') : NULL;
    for (int field = 2; cursor && field < START_TIME_FIELD; field++)
        cursor = strchr(cursor + 1, ' ');
    int64_t ticks = 0;
    // Not strtoll, which the headers of glibc 2.38 turn into a symbol of that version.
    while (cursor && *++cursor >= '0' && *cursor <= '9')
        ticks = ticks * 10 + (*cursor - '0');
    return ticks;
}

static bool predates_process(const struct stat *status) {
    int64_t boot = clock_milliseconds(CLOCK_REALTIME) - clock_milliseconds(CLOCK_BOOTTIME);
    int64_t start = boot + process_start_ticks() * 1000 / sysconf(_SC_CLK_TCK);
    return milliseconds(status->st_mtim) < start - CLOCK_SLACK_MS;
}

// Anyone may have put anything at this path.
static const char *claim(int descriptor, struct stat *status) {
    if (!describe(descriptor, status))
        return strerror(errno);
    if (!S_ISREG(status->st_mode) || status->st_nlink != 1)
        return "is not a plain file";
    if (status->st_uid != geteuid())
        return "belongs to another user";
    if (status->st_size > 0 && predates_process(status) && ftruncate(descriptor, 0) != 0)
        return strerror(errno);
    return NULL;
}

// A daemon closes every descriptor, and may then open a file of its own under our number.
static bool descriptor_is_ours(const struct log_file *file) {
    struct stat status;
    return file->descriptor >= 0 && describe(file->descriptor, &status) &&
           status.st_dev == file->identity.st_dev && status.st_ino == file->identity.st_ino;
}

void log_file_close(struct log_file *file) {
    if (descriptor_is_ours(file))
        close(file->descriptor);
    file->descriptor = -1;
}

const char *log_file_open(struct log_file *file) {
    log_file_close(file);
    if (file->pid != getpid()) {
        file->pid = getpid();
        file->written = 0;
        snprintf(file->path, sizeof file->path, "/tmp/%s%d%s", file->prefix, (int)file->pid,
                 file->suffix);
    }
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < LEAST_FILE_SIZE_LIMIT)
        return "the file size limit (ulimit -f) leaves no room for it";
    int flags = O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
    int descriptor = open(file->path, flags, S_IRUSR | S_IWUSR);
    if (descriptor < 0)
        return errno == ELOOP ? "is a symbolic link" : strerror(errno);
    const char *problem = claim(descriptor, &file->identity);
    if (problem) {
        close(descriptor);
        return problem;
    }
    file->descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR);
    if (file->descriptor < 0)
        file->descriptor = descriptor;
    else
        close(descriptor);
    return NULL;
}

char *log_file_extend(struct log_file *file, size_t size) {
    size_t needed = file->length + size + 1;
    if (needed > file->capacity) {
        char *bytes = realloc(file->bytes, 2 * needed);
        if (!bytes)
            return NULL;
        file->bytes = bytes;
        file->capacity = 2 * needed;
    }
    file->length += size;
    return file->bytes + file->length - size;
}

void log_file_flush(struct log_file *file) {
    if ((file->pid != getpid() || !descriptor_is_ours(file)) && log_file_open(file) != NULL)
        return;
    ssize_t count =
        write(file->descriptor, file->bytes + file->written, file->length - file->written);
    if (count > 0)
        file->written += (size_t)count;
}
