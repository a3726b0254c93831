#include "tools/cli/line_batches.h"

#include "tools/cli/message.h"

// Waits for a whole line, the input's end, or as much as the longest line.
static struct cursor await_line(struct input *input) {
    struct cursor bytes = input_peek(input, 1);
    for (size_t seen = 0; bytes.left > seen && bytes.left < LONGEST_LINE &&
                          !memchr(bytes.at + seen, '\n', bytes.left - seen);) {
        seen = bytes.left;
        bytes = input_peek(input, seen + 1);
    }
    return bytes;
}

bool line_batches_next(struct line_batches *batches) {
    input_skip(&batches->input, batches->given);
    struct cursor bytes = await_line(&batches->input);
    const char *start = (const char *)bytes.at, *at = start,
               *limit = start + (bytes.left < LONGEST_LINE ? bytes.left : LONGEST_LINE);
    batches->lines.count = 0;
    for (const char *newline; at < limit && (newline = memchr(at, '\n', (size_t)(limit - at)));
         at = newline + 1) {
        struct span text = span_between(at, newline);
        span_cut_suffix(&text, "\r");
        array_push(&batches->lines,
                   (struct batch_line){text, span_between(span_end(text), newline + 1),
                                       batches->is_inside_line});
        batches->is_inside_line = false;
    }
    if (at == start && bytes.left) {
        batches->is_inside_line |= bytes.left >= LONGEST_LINE;
        array_push(
            &batches->lines,
            (struct batch_line){span_between(start, limit), {limit, 0}, batches->is_inside_line});
        at = limit;
    }
    batches->given = (size_t)(at - start);
    return batches->given;
}

void line_batches_finish(struct line_batches *batches) {
    struct input *input = &batches->input;
    if (input->read_error || input_has_shrunk(input))
        fail("%s: %s", input->name,
             input->read_error ? strerror(input->read_error) : "truncated while it was being read");
    input_deinit(input);
    array_deinit(&batches->lines);
}
