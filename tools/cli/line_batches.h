// Gives the lines of an input as they arrive: all that are at hand at once, and never waiting for
// more.
#pragma once

#include "formats/text/span.h"
#include "libtrace/read/input.h"

enum { LONGEST_LINE = 1 << 20 };

struct batch_line {
    struct span text, end; // `end` is "\n", "\r\n" or empty
    bool is_piece;         // of a line that is longer than LONGEST_LINE
};

// Zeroed before input_open.
struct line_batches {
    struct input input;
    ARRAY(struct batch_line) lines; // valid until the next call
    size_t given;
    bool is_inside_line;
};

// False at the end.
bool line_batches_next(struct line_batches *batches);

// Fails the tool if the input could not be read to its end.
void line_batches_finish(struct line_batches *batches);
