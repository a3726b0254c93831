#include "perf_map.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdbool.h>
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
    LINE_SIZE_WITHOUT_NAME = 40,
    // Passing the file size limit kills a process until Python has set up its signals.
    LEAST_FILE_SIZE_LIMIT = 64 * 1024,
};

static struct {
    char path[32];
    pid_t pid;
    int descriptor;
    struct stat identity;
    char *text;
    size_t length, capacity, written;
} map = {.descriptor = -1};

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
static bool descriptor_is_ours(void) {
    struct stat status;
    return map.descriptor >= 0 && describe(map.descriptor, &status) &&
           status.st_dev == map.identity.st_dev && status.st_ino == map.identity.st_ino;
}

void perf_map_close(void) {
    if (descriptor_is_ours())
        close(map.descriptor);
    map.descriptor = -1;
}

const char *perf_map_open(void) {
    perf_map_close();
    if (map.pid != getpid()) {
        map.pid = getpid();
        map.written = 0;
        snprintf(map.path, sizeof map.path, "/tmp/perf-%d.map", (int)map.pid);
    }
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < LEAST_FILE_SIZE_LIMIT)
        return "the file size limit (ulimit -f) leaves no room for it";
    int flags = O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
    int descriptor = open(map.path, flags, S_IRUSR | S_IWUSR);
    if (descriptor < 0)
        return errno == ELOOP ? "is a symbolic link" : strerror(errno);
    const char *problem = claim(descriptor, &map.identity);
    if (problem) {
        close(descriptor);
        return problem;
    }
    map.descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR);
    if (map.descriptor < 0)
        map.descriptor = descriptor;
    else
        close(descriptor);
    return NULL;
}

const char *perf_map_path(void) {
    return map.path;
}

void perf_map_flush(void) {
    if ((map.pid != getpid() || !descriptor_is_ours()) && perf_map_open() != NULL)
        return;
    ssize_t count = write(map.descriptor, map.text + map.written, map.length - map.written);
    if (count > 0)
        map.written += (size_t)count;
}

void perf_map_add(const void *address, size_t size, const char *name) {
    size_t needed = map.length + LINE_SIZE_WITHOUT_NAME + strlen(name);
    if (needed > map.capacity) {
        char *text = realloc(map.text, 2 * needed);
        if (!text)
            return;
        map.text = text;
        map.capacity = 2 * needed;
    }
    map.length += (size_t)snprintf(map.text + map.length, map.capacity - map.length,
                                   "%" PRIxPTR " %zx %s\n", (uintptr_t)address, size, name);
    perf_map_flush();
}
