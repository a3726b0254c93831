#include "libtrace/read/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "libtrace/base/file.h"
#include "libtrace/base/nanoseconds.h"

enum { PIPE_READ_SIZE = 1 << 18, PIPE_CAPACITY = 1 << 20, PAGING_STEP = 8 << 20 };

static bool map(struct input *input, int descriptor, size_t size, size_t start,
                struct error *error) {
    if (!mapped_file_init(&input->mapped, descriptor, size, false))
        return error_set(error, "cannot map it into memory: %s", strerror(errno));
    input->whole = cursor_over((const char *)input->mapped.bytes + start, size - start);
    return true;
}

bool input_open(struct input *input, const char *path, struct error *error) {
    bool standard = strcmp(path, "-") == 0;
    *input = (struct input){
        .name = standard ? "standard input" : path,
        .path = standard ? NULL : path,
        .descriptor = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                               : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY),
    };
    if (input->descriptor < 0 || fstat(input->descriptor, &input->status) != 0)
        return error_set(error, "%s", strerror(errno));
    if (S_ISFIFO(input->status.st_mode))
        fcntl(input->descriptor, F_SETPIPE_SZ, PIPE_CAPACITY);
    input->at_end = S_ISDIR(input->status.st_mode);
    off_t start = S_ISREG(input->status.st_mode) ? lseek(input->descriptor, 0, SEEK_CUR) : -1;
    if (start < 0 || start >= input->status.st_size)
        return true;
    return map(input, input->descriptor, (size_t)input->status.st_size, (size_t)start, error);
}

void input_init_memory(struct input *input, const char *name, const void *bytes, size_t size) {
    *input = (struct input){
        .name = name, .descriptor = -1, .whole = cursor_over(size ? bytes : "", size)};
}

static void close_descriptor(struct input *input) {
    if (input->descriptor >= 0)
        close(input->descriptor);
    input->descriptor = -1;
    input->at_end = true;
}

bool input_open_part(struct input *input, const char *path, bool *is_absent, struct error *error) {
    struct stat status;
    bool exists = stat(path, &status) == 0;
    *is_absent = !exists && errno == ENOENT;
    if (exists && !S_ISREG(status.st_mode))
        return error_set(error, "not a regular file");
    if (!input_open(input, path, error))
        return false;
    close_descriptor(input);
    return true;
}

void input_deinit(struct input *input) {
    if (input->pool)
        pool_cancel(input->pool, &input->paging.task);
    mapped_file_deinit(&input->mapped);
    close_descriptor(input);
    array_deinit(&input->window);
}

static void read_more(struct input *input) {
    struct buffer *window = &input->window;
    if (input->window_start) {
        window->count -= input->window_start;
        memmove(window->items, window->items + input->window_start, window->count);
        input->window_start = 0;
    }
    array_reserve(window, window->count + PIPE_READ_SIZE);
    ssize_t got =
        read(input->descriptor, window->items + window->count, window->capacity - window->count);
    if (got > 0) {
        window->count += (size_t)got;
    } else if (got == 0 || errno != EINTR) {
        input->read_error = got ? errno : 0;
        input->at_end = true;
    }
}

struct cursor input_fill(struct input *input, size_t wanted) {
    while (input->window.count - input->window_start < wanted && !input->at_end)
        read_more(input);
    size_t size = input->window.count - input->window_start;
    return cursor_over(size ? input->window.items + input->window_start : "", size);
}

bool input_fill_in_time(struct input *input, size_t wanted) {
    const uint64_t millisecond = SECOND / 1000, patience = 200 * millisecond;
    while (input->window.count - input->window_start < wanted && !input->at_end) {
        if (input->waited >= patience) {
            input->waited = 0;
            return false;
        }
        struct pollfd watched = {.fd = input->descriptor, .events = POLLIN};
        int ready = poll(&watched, 1, 0);
        if (!ready) {
            uint64_t start = nanoseconds_now(CLOCK_MONOTONIC);
            ready = poll(&watched, 1, (int)((patience - input->waited) / millisecond + 1));
            input->waited += nanoseconds_now(CLOCK_MONOTONIC) - start;
        }
        if (ready > 0 || (ready < 0 && errno != EINTR))
            read_more(input);
    }
    return true;
}

void input_start_sequel(struct input *input) {
    if (input_is_in_memory(input))
        cursor_take(&input->whole, input->position);
    input->position = 0;
    input->preview_size = 0;
    input->has_sequel = false;
}

bool input_skip(struct input *input, uint64_t size) {
    while (size) {
        size_t step = input_peek(input, 1).left;
        if (!step)
            return false;
        if (step > size)
            step = size;
        input->position += step;
        input->window_start += input_is_in_memory(input) ? 0 : step;
        size -= step;
    }
    return true;
}

bool input_spool(struct input *input, struct error *error) {
    if (input_is_in_memory(input))
        return true;
    AUTO_CLOSE int copy = file_create_temporary(error);
    if (copy < 0)
        return false;
    for (struct cursor bytes; (bytes = input_peek(input, 1)).left; input_skip(input, bytes.left))
        if (!file_write(copy, bytes.at, bytes.left))
            return error_set(
                error, "cannot copy it to a temporary file: %s; pass it as a file, or set TMPDIR",
                strerror(errno));
    size_t size = input->position;
    input->position = 0;
    return map(input, copy, size, 0, error);
}

// A kernel before 5.14 refuses the second, and pages are then mapped as they are read.
static void turn_pages(void *argument) {
    enum { POPULATE_READ = 22 };
    const struct paging *paging = argument;
    madvise(paging->bytes + paging->old_start, paging->old_end - paging->old_start, MADV_DONTNEED);
    madvise(paging->bytes + paging->new_start, paging->new_end - paging->new_start, POPULATE_READ);
}

void input_release(struct input *input, uint64_t position) {
    struct paging *paging = &input->paging;
    if (!input->mapped.bytes)
        return;
    size_t first = (size_t)(input->whole.at - (const uint8_t *)input->mapped.bytes);
    // Samples are unwound a little after they are read.
    size_t end = (first + position) / PAGING_STEP * PAGING_STEP;
    if (end <= paging->old_end + PAGING_STEP)
        return;
    bool is_shared = input->pool && pool_threads(input->pool) > 1;
    if (is_shared && paging->task.run)
        pool_await(input->pool, &paging->task);
    size_t next =
        MIN(((first + input->position) / PAGING_STEP + 1) * PAGING_STEP, input->mapped.size);
    size_t ahead = MIN(next + 2 * (size_t)PAGING_STEP, input->mapped.size);
    *paging = (struct paging){{.run = turn_pages, .argument = paging},
                              input->mapped.bytes,
                              paging->old_end,
                              end - PAGING_STEP,
                              MAX(next, paging->new_end),
                              ahead};
    if (is_shared)
        pool_submit(input->pool, &paging->task);
    else
        turn_pages(paging);
}

bool input_has_shrunk(const struct input *input) {
    struct stat now;
    return S_ISREG(input->status.st_mode) && fstat(input->descriptor, &now) == 0 &&
           now.st_size < input->status.st_size;
}
