// Preloaded, it cuts the file $SHRINK to $SHRINK_TO bytes once the program has mapped it: at once,
// or when it next maps the file $SHRINK_AT.
#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static _Atomic bool mapped;

static bool is_file(const struct stat *status, const char *variable) {
    const char *path = getenv(variable);
    struct stat named;
    return path && stat(path, &named) == 0 && named.st_dev == status->st_dev &&
           named.st_ino == status->st_ino;
}

static void shrink(void) {
    const char *path = getenv("SHRINK"), *size = getenv("SHRINK_TO");
    if (!path || !size || truncate(path, strtol(size, NULL, 10)) != 0)
        abort();
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
void *mmap64(void *address, size_t size, int protection, int flags, int descriptor, off_t offset) {
    __typeof__(mmap64) *next = dlsym(RTLD_NEXT, "mmap64");
    void *bytes = next(address, size, protection, flags, descriptor, offset);
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0)
        return bytes;
    bool first = is_file(&status, "SHRINK") && !mapped;
    mapped |= first;
    if (getenv("SHRINK_AT") ? mapped && is_file(&status, "SHRINK_AT") : first)
        shrink();
    return bytes;
}
