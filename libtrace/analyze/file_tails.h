// How much of a Python file's path to show: the base name, and as many directories as tell it from
// the other files of its recording. Recordings are not told from each other, so that a program that
// was moved between two of them keeps its names.
#pragma once

#include "libtrace/model/trace.h"

// Zeroed, it knows of no two files with one name.
struct file_tails {
    struct interner tails;
    ARRAY(struct tail_use {
        recording_id recording;
        string_id file;
        bool is_shared;
    }) uses; // by tail
};

// The trace is symbolized.
void file_tails_init(struct file_tails *tails, const struct trace *trace);
void file_tails_deinit(struct file_tails *tails);

// Points into `path`.
const char *file_tail(const struct file_tails *tails, const char *path);

// The least that is ever shown of a path, and the next longer tail, or NULL after the last.
const char *file_tail_shortest(const char *path);
const char *file_tail_longer(const char *path, const char *tail);
