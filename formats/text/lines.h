// The lines of a text input, as they are whatever saved the file, and the list of those that a
// reader could not read.
#pragma once

#include "formats/text/span.h"
#include "libtrace/read/reader.h"

enum {
    MAX_LINE_SIZE = 8 << 20,
    MOST_TITLE_LINES = 10,
};

struct line {
    struct span text;  // without byte-order mark, line end or space at the end
    const char *fault; // why it is not text at all, or NULL. Then `text` is empty
    uint64_t number;
    bool unended; // the input ends without a newline
    bool blank, comment;
};

struct lines {
    struct input *input;
    uint64_t number;
    size_t last_size;

    uint64_t unread, titles;
    struct buffer complaints;
};

static inline struct lines lines_over(struct input *input) {
    return (struct lines){.input = input};
}

void lines_deinit(struct lines *lines);

// As input_awaits, for the next line. The last one is no longer valid afterwards.
bool lines_await(struct lines *lines);

// False at the end. The line is valid until the next call.
bool lines_next(struct lines *lines, struct line *line);

// Counts a line before the first sample as a title. False once there are too many for that.
bool lines_take_title(struct lines *lines);

// `why` completes "line 7 ...".
void lines_reject(struct lines *lines, uint64_t number, const char *why);

// At the end of the input: marks the recording as damaged if a line was rejected or reading failed.
void lines_report(struct lines *lines, const struct reader_context *context,
                  recording_id recording);
