#include "tools/record/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "libtrace/base/file.h"
#include "tools/record/channel.h"

// Past the most, perf waits, and what the kernel then drops is reported as lost.
enum { BLOCK_SIZE = 1 << 20, MOST_BLOCKS = 1024 };

struct relay_block {
    struct relay_block *next;
    size_t filled, passed;
    char bytes[BLOCK_SIZE];
};

struct relay relay_create(int to, int copy) {
    fcntl(to, F_SETFL, O_NONBLOCK);
    fcntl(to, F_SETPIPE_SZ, BLOCK_SIZE);
    return (struct relay){.from = -1, .to = to, .copy = copy};
}

static void drop_first(struct relay *relay) {
    struct relay_block *block = relay->first;
    relay->first = block->next;
    relay->last = block->next ? relay->last : NULL;
    relay->blocks--;
    free(block);
}

void relay_deinit(struct relay *relay) {
    while (relay->first)
        drop_first(relay);
    channel_close(&relay->from);
    channel_close(&relay->to);
    channel_close(&relay->copy);
}

static void end_copy(struct relay *relay) {
    relay->copy_error = errno;
    channel_close(&relay->copy);
}

void relay_restart(struct relay *relay, int from) {
    if (relay->first && relay->copy >= 0 &&
        (ftruncate(relay->copy, 0) != 0 || lseek(relay->copy, 0, SEEK_SET) != 0))
        end_copy(relay);
    while (relay->first)
        drop_first(relay);
    channel_close(&relay->from);
    relay->from = from;
    fcntl(from, F_SETPIPE_SZ, BLOCK_SIZE);
}

struct pollfd relay_input(const struct relay *relay) {
    return (struct pollfd){.fd = relay->blocks < MOST_BLOCKS ? relay->from : -1, .events = POLLIN};
}

struct pollfd relay_output(const struct relay *relay) {
    bool has_bytes = relay->first && relay->first->passed < relay->first->filled;
    return (struct pollfd){.fd = has_bytes || relay->from < 0 ? relay->to : -1, .events = POLLOUT};
}

void relay_read(struct relay *relay) {
    if (!relay->last || relay->last->filled == BLOCK_SIZE) {
        struct relay_block *block = allocated(malloc(sizeof *block));
        block->next = NULL;
        block->filled = block->passed = 0;
        *(relay->last ? &relay->last->next : &relay->first) = block;
        relay->last = block;
        relay->blocks++;
    }
    char *room = relay->last->bytes + relay->last->filled;
    ssize_t size = TEMP_FAILURE_RETRY(read(relay->from, room, BLOCK_SIZE - relay->last->filled));
    if (size <= 0) {
        channel_close(&relay->from);
        return;
    }
    if (relay->copy >= 0 && !file_write(relay->copy, room, (size_t)size))
        end_copy(relay);
    relay->last->filled += relay->to >= 0 ? (size_t)size : 0;
}

void relay_write(struct relay *relay) {
    struct relay_block *block = relay->first;
    bool has_bytes = block && block->passed < block->filled;
    ssize_t size =
        has_bytes ? write(relay->to, block->bytes + block->passed, block->filled - block->passed)
                  : 0;
    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (size <= 0) {
        channel_close(&relay->to);
        while (relay->first)
            drop_first(relay);
        return;
    }
    block->passed += (size_t)size;
    if (block->passed == BLOCK_SIZE)
        drop_first(relay);
    else if (block->passed == block->filled)
        block->passed = block->filled = 0;
}
