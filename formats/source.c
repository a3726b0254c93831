#include "formats/source.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "libtrace/base/file.h"

enum { PIPE_READ_SIZE = 1 << 18, PIPE_CAPACITY = 1 << 20, RELEASE_STEP = 16 << 20 };

static bool map(struct source *source, int descriptor, size_t size, size_t start,
                struct error *error) {
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (bytes == MAP_FAILED)
        return error_set(error, "cannot map it into memory: %s", strerror(errno));
    source->mapped = bytes;
    source->mapped_size = size;
    source->whole = cursor_over((const char *)bytes + start, size - start);
    return true;
}

bool source_open(struct source *source, const char *path, struct error *error) {
    bool standard = strcmp(path, "-") == 0;
    *source = (struct source){
        .name = standard ? "standard input" : path,
        .path = standard ? NULL : path,
        .descriptor = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                               : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY),
    };
    if (source->descriptor < 0 || fstat(source->descriptor, &source->status) != 0)
        return error_set(error, "%s", strerror(errno));
    if (S_ISFIFO(source->status.st_mode))
        fcntl(source->descriptor, F_SETPIPE_SZ, PIPE_CAPACITY);
    source->at_end = S_ISDIR(source->status.st_mode);
    off_t start = S_ISREG(source->status.st_mode) ? lseek(source->descriptor, 0, SEEK_CUR) : -1;
    if (start < 0 || start >= source->status.st_size)
        return true;
    return map(source, source->descriptor, (size_t)source->status.st_size, (size_t)start, error);
}

void source_init_memory(struct source *source, const char *name, const void *bytes, size_t size) {
    *source = (struct source){
        .name = name, .descriptor = -1, .whole = cursor_over(size ? bytes : "", size)};
}

void source_close_descriptor(struct source *source) {
    if (source->descriptor >= 0)
        close(source->descriptor);
    source->descriptor = -1;
    source->at_end = true;
}

void source_deinit(struct source *source) {
    if (source->mapped)
        munmap(source->mapped, source->mapped_size);
    source_close_descriptor(source);
    array_deinit(&source->window);
}

static void read_more(struct source *source) {
    struct buffer *window = &source->window;
    if (source->window_start) {
        window->count -= source->window_start;
        memmove(window->items, window->items + source->window_start, window->count);
        source->window_start = 0;
    }
    array_reserve(window, window->count + PIPE_READ_SIZE);
    ssize_t got =
        read(source->descriptor, window->items + window->count, window->capacity - window->count);
    if (got > 0) {
        window->count += (size_t)got;
    } else if (got == 0 || errno != EINTR) {
        source->read_error = got ? errno : 0;
        source->at_end = true;
    }
}

struct cursor source_fill(struct source *source, size_t wanted) {
    while (source->window.count - source->window_start < wanted && !source->at_end)
        read_more(source);
    size_t size = source->window.count - source->window_start;
    return cursor_over(size ? source->window.items + source->window_start : "", size);
}

bool source_skip(struct source *source, uint64_t size) {
    while (size) {
        size_t step = source_peek(source, 1).left;
        if (!step)
            return false;
        if (step > size)
            step = size;
        source->position += step;
        source->window_start += source_is_whole(source) ? 0 : step;
        size -= step;
    }
    return true;
}

bool source_spool(struct source *source, struct error *error) {
    if (source_is_whole(source))
        return true;
    AUTO_CLOSE int copy = file_create_temporary(error);
    if (copy < 0)
        return false;
    for (struct cursor bytes; (bytes = source_peek(source, 1)).left;
         source_skip(source, bytes.left))
        if (!file_write(copy, bytes.at, bytes.left))
            return error_set(
                error, "cannot copy it to a temporary file: %s; pass it as a file, or set TMPDIR",
                strerror(errno));
    size_t size = source->position;
    source->position = 0;
    return map(source, copy, size, 0, error);
}

void source_release(struct source *source, uint64_t position) {
    size_t end = position / RELEASE_STEP * RELEASE_STEP;
    if (!source->mapped || end <= source->released)
        return;
    madvise((char *)source->mapped + source->released, end - source->released, MADV_DONTNEED);
    source->released = end;
}

bool source_has_shrunk(const struct source *source) {
    struct stat now;
    return S_ISREG(source->status.st_mode) && fstat(source->descriptor, &now) == 0 &&
           now.st_size < source->status.st_size;
}
