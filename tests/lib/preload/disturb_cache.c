// Gets in the way of the cache, as DISTURB says: "kill" or "fill" the disk in the middle of an
// entry, "hold" a finished one back until there is a file named go, or "forbid" inflating.
#include <dlfcn.h>
#include <errno.h>
#include <libdeflate.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

static int is_asked(const char *what) {
    const char *asked = getenv("DISTURB");
    return asked && strcmp(asked, what) == 0;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
ssize_t pwritev(int descriptor, const struct iovec *parts, int count, off_t place) {
    enum { PAST_THE_KEY = 64 };
    if (place > PAST_THE_KEY && is_asked("kill"))
        raise(SIGKILL);
    if (place > PAST_THE_KEY && is_asked("fill")) {
        errno = ENOSPC;
        return -1;
    }
    __typeof__(pwritev) *next = dlsym(RTLD_NEXT, "pwritev");
    return next(descriptor, parts, count, place);
}

ssize_t pwritev64(int descriptor, const struct iovec *parts, int count, off64_t place) {
    return pwritev(descriptor, parts, count, place);
}

int renameat(int from, const char *old_name, int to, const char *new_name) {
    for (int waits = 0; is_asked("hold") && access("go", F_OK) != 0 && waits < 6000; waits++)
        usleep(10000);
    __typeof__(renameat) *next = dlsym(RTLD_NEXT, "renameat");
    return next(from, old_name, to, new_name);
}

enum libdeflate_result libdeflate_zlib_decompress(struct libdeflate_decompressor *inflater,
                                                  const void *in, size_t size, void *out,
                                                  size_t room, size_t *used) {
    if (is_asked("forbid"))
        _exit(77);
    __typeof__(libdeflate_zlib_decompress) *next = dlsym(RTLD_NEXT, "libdeflate_zlib_decompress");
    return next(inflater, in, size, out, room, used);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
