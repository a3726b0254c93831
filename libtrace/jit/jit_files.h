// The perf maps, jitdumps and trace-python logs on disk, each read once however many processes ask
// for it.
#pragma once

#include "libtrace/base/buffer.h"
#include "libtrace/base/interner.h"
#include "libtrace/base/map.h"
#include "libtrace/jit/jit_dump.h"
#include "libtrace/jit/perf_map.h"
#include "libtrace/jit/python_log.h"
#include "libtrace/model/ids.h"

enum jit_format { JIT_PERF_MAP, JIT_DUMP, JIT_PYTHON_LOG, JIT_FORMAT_COUNT };

// Times are in nanoseconds since 1970. `created` is 0 where the file system does not keep it.
struct file_stamp {
    uint64_t written, created, size, inode;
};

struct jit_file {
    const char *path;
    enum jit_format format;
    enum reason outcome; // REASON_FOUND, _ABSENT or _UNREADABLE
    bool damaged;        // it is unreadable because of what it holds
    char *detail;        // what is wrong with it, even if it is usable; or NULL
    struct file_stamp stamp;
    struct buffer content;
    // Empty unless the file was read in that format. Most processes have no file, so those share
    // them.
    struct perf_map *map;
    struct jit_dump *dump;
    struct python_log *log; // NULL in other formats; it has a `map` too
};

struct listed_map {
    char *path;
    int32_t pid;
    struct file_stamp stamp;
    bool indexed;
};

// The files named perf-PID.map in a directory, in order of pid.
struct jit_listing {
    const char *path;
    ARRAY(struct listed_map) maps;

    // jit_guess.c's own: the maps that it has read, by the blocks of addresses that they have code
    // in.
    struct map_index {
        struct map last_by_block; // to 1 + the index of a posting
        ARRAY(struct map_posting {
            const struct listed_map *map;
            size_t previous;
        })
        postings;
        ARRAY(struct listed_map *) newest_first;
        size_t considered; // for this recording, which ended at this time:
        recording_id recording;
        uint64_t end;
    } index;
};

// Zeroed, it is empty.
struct jit_files {
    struct interner paths[JIT_FORMAT_COUNT], directories;
    ARRAY(struct jit_file *) files[JIT_FORMAT_COUNT];
    ARRAY(struct jit_listing *) listings;
    struct arena arena; // holds the files
};

void jit_files_deinit(struct jit_files *files);

// These two never fail. What they return stays in place, and changes only in jit_files_refresh.
const struct jit_file *jit_files_get(struct jit_files *files, enum jit_format format,
                                     const char *path) __attribute__((returns_nonnull));
struct jit_listing *jit_files_list(struct jit_files *files, const char *directory)
    __attribute__((returns_nonnull));

// Reads again what has changed on disk, and returns whether anything has. What is gone is kept.
bool jit_files_refresh(struct jit_files *files);

const struct jit_ranges *jit_file_ranges(const struct jit_file *file);

// All zeroes if there is no such file.
struct file_stamp jit_file_stamp(const char *path);

// The PID of a name such as perf-PID.map or jit-PID.dump, or 0.
int32_t jit_file_pid(const char *name, enum jit_format format);

// That name, for the caller to free.
char *jit_file_name(int32_t pid, enum jit_format format);
