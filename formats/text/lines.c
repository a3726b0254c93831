#include "formats/text/lines.h"

#include <inttypes.h>

#include "libtrace/base/text.h"

enum { MOST_COMPLAINTS = 5 };

void lines_deinit(struct lines *lines) {
    array_deinit(&lines->complaints);
}

// The next line with its newline. Of one that is too long, the first MAX_LINE_SIZE + 1 bytes.
static struct span peek_line(struct input *input) {
    for (size_t seen = 0;;) {
        struct cursor bytes = input_peek(input, seen + 1);
        const char *start = (const char *)bytes.at;
        size_t size = bytes.left > MAX_LINE_SIZE ? MAX_LINE_SIZE + 1 : bytes.left;
        const char *newline = memchr(start + seen, '\n', size - seen);
        if (newline)
            return span_between(start, newline + 1);
        if (size == seen || size > MAX_LINE_SIZE)
            return (struct span){start, size};
        seen = size;
    }
}

static void skip_long_line(struct input *input) {
    for (bool ended = false; !ended;) {
        struct span piece = peek_line(input);
        ended = !piece.size || span_ends_with(piece, "\n");
        input_skip(input, piece.size);
    }
}

static void clean(struct span text, struct line *line) {
    line->unended = !span_cut_suffix(&text, "\n");
    while (span_cut_suffix(&text, "\r"))
        continue;
    // On any line, since files get concatenated.
    span_cut_prefix(&text, BYTE_ORDER_MARK);
    if (memchr(text.at, 0, text.size) || memchr(text.at, '\r', text.size)) {
        line->fault = "holds a NUL or a carriage return";
        return;
    }
    line->text = span_trim_end(text);
    struct span content = span_trim(line->text);
    line->blank = !content.size && !(line->unended && span_starts_with(text, "\t"));
    line->comment = span_starts_with(content, "#") || span_starts_with(content, "//");
}

bool lines_await(struct lines *lines) {
    struct input *input = lines->input;
    input_skip(input, lines->last_size);
    lines->last_size = 0;
    for (size_t seen = 0; !input_is_in_memory(input) && seen <= MAX_LINE_SIZE;) {
        if (!input_awaits(input, seen + 1))
            return false;
        struct cursor bytes = input_peek(input, seen + 1);
        if (bytes.left == seen || memchr(bytes.at + seen, '\n', bytes.left - seen))
            break;
        seen = bytes.left;
    }
    return true;
}

bool lines_next(struct lines *lines, struct line *line) {
    struct input *input = lines->input;
    input_skip(input, lines->last_size);
    input_release(input, input->position);
    struct span text = peek_line(input);
    lines->last_size = text.size;
    if (!text.size)
        return false;
    *line = (struct line){.text = {"", 0}, .number = ++lines->number};
    if (text.size <= MAX_LINE_SIZE) {
        clean(text, line);
        return true;
    }
    skip_long_line(input);
    lines->last_size = 0;
    line->fault = "is longer than 8 MiB";
    return true;
}

bool lines_take_title(struct lines *lines) {
    return ++lines->titles <= MOST_TITLE_LINES;
}

void lines_reject(struct lines *lines, uint64_t number, const char *why) {
    if (++lines->unread <= MOST_COMPLAINTS)
        buffer_format(&lines->complaints, "%sline %" PRIu64 " %s", lines->unread > 1 ? ", " : "",
                      number, why);
}

void lines_report(struct lines *lines, const struct reader_context *context,
                  recording_id recording) {
    if (lines->unread > MOST_COMPLAINTS)
        buffer_format(&lines->complaints, ", and %" PRIu64 " more cannot be read",
                      lines->unread - MOST_COMPLAINTS);
    if (lines->unread || lines->input->read_error || input_has_shrunk(lines->input))
        reader_note_damage(context, recording, "%s; the other lines were read",
                           buffer_text(&lines->complaints));
}
