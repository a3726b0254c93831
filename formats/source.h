// The bytes of one input: a mapped file, or a pipe that is read as far as it is looked at.
#pragma once

#include <sys/stat.h>

#include "libtrace/base/buffer.h"
#include "libtrace/base/cursor.h"
#include "libtrace/base/error.h"

struct source {
    const char *name;    // for messages
    const char *path;    // NULL for standard input
    struct stat status;  // as it was opened
    uint64_t position;   // of the next byte
    int read_error;      // the errno that ended a pipe early, or 0
    struct cursor whole; // all of it, if source_is_whole

    int descriptor;
    void *mapped;
    size_t mapped_size, released;
    struct buffer window; // of a pipe; the next byte is at window_start
    size_t window_start;
    bool at_end;
};

// "-" is standard input. The path must outlive the source.
bool source_open(struct source *source, const char *path, struct error *error);
void source_init_memory(struct source *source, const char *name, const void *bytes, size_t size);
void source_deinit(struct source *source);

// For a regular file, which stays readable.
void source_close_descriptor(struct source *source);

// Whether all of the bytes are at hand, and stay where they are.
static inline bool source_is_whole(const struct source *source) {
    return source->whole.at != NULL;
}

// Makes a pipe whole by copying it to a temporary file. Nothing may have been skipped yet.
bool source_spool(struct source *source, struct error *error);

struct cursor source_fill(struct source *source, size_t wanted);

// The next bytes: at least `wanted` unless the input ends first, and maybe many more. Those of a
// pipe are valid until the next call.
static inline struct cursor source_peek(struct source *source, size_t wanted) {
    if (!source_is_whole(source))
        return source_fill(source, wanted);
    return cursor_over(source->whole.at + source->position, source->whole.left - source->position);
}

// Steps over bytes, seen or not. False if the input ends first.
bool source_skip(struct source *source, uint64_t size);

// Lets the system take back the memory of a mapped file's bytes before `position`. They can still
// be read.
void source_release(struct source *source, uint64_t position);

// Whether a mapped file has become shorter since it was opened.
bool source_has_shrunk(const struct source *source);
