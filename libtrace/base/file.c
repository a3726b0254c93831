#include "libtrace/base/file.h"

#include <errno.h>
#include <fcntl.h>

enum { READ_SIZE = 1 << 16 };

int file_open_regular(const char *path, struct stat *status) {
    if (stat(path, status) != 0)
        return -1;
    if (S_ISREG(status->st_mode)) {
        int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
        if (descriptor < 0 || (fstat(descriptor, status) == 0 && S_ISREG(status->st_mode)))
            return descriptor;
        close(descriptor);
    }
    errno = ENODEV;
    return -1;
}

bool file_read(const char *path, struct buffer *content) {
    struct stat status;
    AUTO_CLOSE int descriptor = file_open_regular(path, &status);
    if (descriptor < 0)
        return false;
    array_reserve(content, content->count + (size_t)status.st_size + READ_SIZE);
    for (;;) {
        array_reserve(content, content->count + READ_SIZE);
        ssize_t got =
            read(descriptor, content->items + content->count, content->capacity - content->count);
        if (got > 0)
            content->count += (size_t)got;
        else if (got == 0 || errno != EINTR)
            return got == 0;
    }
}

int file_create_temporary(struct error *error) {
    const char *directory = getenv("TMPDIR");
    if (!directory || !*directory)
        directory = "/var/tmp";
    AUTO_FREE char *path = allocate_format("%s/tracesym-XXXXXX", directory);
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor < 0)
        error_set(error, "cannot make a temporary file in %s: %s; set TMPDIR", directory,
                  strerror(errno));
    else
        unlink(path);
    return descriptor;
}

bool file_write(int descriptor, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t wrote = write(descriptor, (const char *)bytes + done, size - done);
        if (wrote >= 0)
            done += (size_t)wrote;
        else if (errno != EINTR)
            return false;
    }
    return true;
}
