// The bytes of one input: a mapped file, or a pipe that is read as far as it is looked at.
#pragma once

#include <sys/stat.h>

#include "libtrace/base/buffer.h"
#include "libtrace/base/cursor.h"
#include "libtrace/base/error.h"
#include "libtrace/base/mapped_file.h"
#include "libtrace/base/pool.h"

struct input {
    const char *name;    // for messages
    const char *path;    // NULL for standard input
    struct stat status;  // as it was opened
    uint64_t position;   // of the next byte
    int read_error;      // the errno that ended a pipe early, or 0
    struct cursor whole; // all of it, if input_is_in_memory

    size_t preview_size; // the bytes at its start that tell a text's format, once that is settled
    bool has_sequel;     // a reader sets this if it ends where another recording starts

    int descriptor;
    struct mapped_file mapped;
    struct pool *pool; // may be NULL
    struct paging {
        struct task task;
        char *bytes;
        size_t old_start, old_end, new_start, new_end;
    } paging;
    struct buffer window; // of a pipe; the next byte is at window_start
    size_t window_start;
    bool at_end;
    uint64_t waited; // nanoseconds that input_awaits has spent since it last gave up
};

// "-" is standard input. The path must outlive the input.
bool input_open(struct input *input, const char *path, struct error *error);
void input_init_memory(struct input *input, const char *name, const void *bytes, size_t size);
void input_deinit(struct input *input);

// Maps one file of a recording that has several. It keeps no descriptor open, as there may be a
// file for each of thousands of CPUs.
bool input_open_part(struct input *input, const char *path, bool *is_absent, struct error *error);

// Whether all of the bytes are at hand, and stay where they are.
static inline bool input_is_in_memory(const struct input *input) {
    return input->whole.at != NULL;
}

// Makes a pipe whole by copying it to a temporary file. Nothing may have been skipped yet.
bool input_spool(struct input *input, struct error *error);

struct cursor input_fill(struct input *input, size_t wanted);

// The next bytes: at least `wanted` unless the input ends first, and maybe many more. Those of a
// pipe are valid until the next call.
static inline struct cursor input_peek(struct input *input, size_t wanted) {
    if (!input_is_in_memory(input))
        return input_fill(input, wanted);
    return cursor_over(input->whole.at + input->position, input->whole.left - input->position);
}

bool input_fill_in_time(struct input *input, size_t wanted);

// Whether input_peek can give that much, or the input's end, without a wait. This waits a little
// itself, and gives up once such waits add up to a moment. The reader then gives a RECORD_PAUSE, so
// that the samples from a slow producer come out as they arrive.
static inline bool input_awaits(struct input *input, size_t wanted) {
    return input_is_in_memory(input) || input_fill_in_time(input, wanted);
}

// Makes the next byte the first of the input, for the sequel's reader.
void input_start_sequel(struct input *input);

// Steps over bytes, seen or not. False if the input ends first.
bool input_skip(struct input *input, uint64_t size);

// Lets the system take back the memory of a mapped file's bytes before `position`. They can still
// be read. With a pool, another thread does that, and maps the pages that come next.
void input_release(struct input *input, uint64_t position);

// Whether a mapped file has become shorter since it was opened.
bool input_has_shrunk(const struct input *input);
